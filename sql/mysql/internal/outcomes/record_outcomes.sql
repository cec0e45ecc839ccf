-- sqlq_record_outcomes(process_id, outcomes, OUT successes): records the outcomes of jobs that the process holds, and
-- ignores the rest.
-- Locks: waits for the jobs, by primary key only. Then as sqlq_end_claims.
DROP PROCEDURE IF EXISTS sqlq_record_outcomes;
CREATE PROCEDURE sqlq_record_outcomes(p_process_id BIGINT, p_outcomes LONGTEXT CHARSET utf8mb4, OUT p_successes INT)
SQL SECURITY INVOKER BEGIN
    DECLARE v_any_is_bad, v_any_other, v_any_holder, v_any_key BOOLEAN;
    DECLARE v_ids LONGTEXT CHARSET utf8mb4;

    IF CASE WHEN JSON_VALID(p_outcomes) THEN JSON_TYPE(p_outcomes) <> 'ARRAY' ELSE TRUE END THEN
        CALL sqlq_refuse('outcomes must be a JSON array');
    END IF;
    CALL sqlq_tally_attempts(p_process_id, 'finished', p_outcomes, p_successes, v_any_holder);
    IF p_successes < JSON_LENGTH(p_outcomes) THEN
        SELECT MAX(CAST(given.outcome AS BINARY) IN (
                       'finished', 'errored', 'timed out', 'will retry', 'gave up', 'failed', 'discarded', 'snoozed',
                       'released', 'interrupted', 'stalled', 'unknown', 'unfit', 'keyed', 'waiting') IS NOT TRUE),
               MAX(given.outcome <> 'finished'), MAX(j.holds_slot OR COALESCE(j.rate_gate, j.freed_key, j.unique_key) IS NOT NULL)
        INTO v_any_is_bad, v_any_other, v_any_holder
        FROM JSON_TABLE(p_outcomes, '$[*]' COLUMNS (id BIGINT PATH '$.id', outcome VARCHAR(40) PATH '$.outcome')) given
        LEFT JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id AND j.process_id = p_process_id;
    END IF;
    IF v_any_is_bad THEN
        CALL sqlq_refuse('each outcome needs an "id" and a known "outcome"');
    END IF;

    IF v_any_other OR v_any_holder THEN
        -- A promotion locks other jobs, and nothing may be waited for after that. So these are all locked first, in id order.
        SELECT CONCAT('[', GROUP_CONCAT(DISTINCT j.id ORDER BY j.id), ']') INTO v_ids
        FROM JSON_TABLE(p_outcomes, '$[*]' COLUMNS (id BIGINT PATH '$.id')) given
        STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id WHERE j.process_id = p_process_id;
        SELECT COUNT(j.unique_key) > 0 INTO v_any_key FROM JSON_TABLE(v_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
        STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id FOR UPDATE /*!80000 OF j */;
    END IF;
    IF v_any_other THEN
        CALL sqlq_settle_claims(p_process_id, p_outcomes);
    END IF;
    IF v_any_holder THEN  -- A job that has been settled holds nothing now.
        CALL sqlq_end_claims(v_ids, TRUE);
    END IF;
    IF v_any_key THEN  -- A job that has succeeded still owns its key only if its worker ignored needs_keys.
        CALL sqlq_delete_unique_keys(v_ids, p_process_id);
    END IF;
    CALL sqlq_set_ending('finished', NULL, p_process_id, p_outcomes, p_successes);
END;
