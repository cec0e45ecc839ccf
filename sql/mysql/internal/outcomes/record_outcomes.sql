-- sqlq_record_outcomes(process_id, outcomes, OUT successes): records the outcomes of jobs that the process holds, and
-- ignores the rest. Successes end together, and sqlq_settle_claim takes the others one by one.
-- Locks: waits for the jobs, by primary key only, and for their slots.
DROP PROCEDURE IF EXISTS sqlq_record_outcomes;
CREATE PROCEDURE sqlq_record_outcomes(p_process_id BIGINT, p_outcomes LONGTEXT CHARSET utf8mb4, OUT p_successes INT)
SQL SECURITY INVOKER BEGIN
    DECLARE v_more BOOLEAN;
    DECLARE v_ending VARCHAR(10) CHARSET ascii;
    DECLARE v_changed, v_company INT;
    DECLARE v_id BIGINT;
    DECLARE v_outcome VARBINARY(255);
    DECLARE v_error, v_limit_key, v_rate_key, v_key_rule, v_failed_ids LONGTEXT CHARSET utf8mb4;
    DECLARE v_task VARBINARY(255);
    DECLARE v_unique_key VARBINARY(512);
    DECLARE v_wait DOUBLE;
    DECLARE c_unusual CURSOR FOR
        SELECT TRUE, given.*, j.task, j.unique_key
        FROM JSON_TABLE(p_outcomes, '$[*]' COLUMNS (
            id BIGINT PATH '$.id', outcome VARCHAR(40) PATH '$.outcome', error LONGTEXT CHARSET utf8mb4 PATH '$.error',
            wait DOUBLE PATH '$.wait', limit_key TEXT CHARSET utf8mb4 PATH '$.limit_key',
            rate_key TEXT CHARSET utf8mb4 PATH '$.rate_key', key_rule TEXT CHARSET utf8mb4 PATH '$.key_rule',
            company INT PATH '$.company')) given
        LEFT JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id AND j.process_id = p_process_id
        WHERE NOT given.outcome <=> 'finished' OR j.holds_slot OR j.unique_key IS NOT NULL
        ORDER BY given.id;
    DECLARE CONTINUE HANDLER FOR NOT FOUND BEGIN END;

    IF CASE WHEN JSON_VALID(p_outcomes) THEN JSON_TYPE(p_outcomes) <> 'ARRAY' ELSE TRUE END THEN
        CALL sqlq_refuse('outcomes must be a JSON array');
    END IF;
    -- The cursor's long text columns send its rows to disk, so it is opened only if some outcome needs it.
    SELECT COUNT(*) > 0 INTO v_more
    FROM JSON_TABLE(p_outcomes, '$[*]' COLUMNS (id BIGINT PATH '$.id', outcome VARCHAR(40) PATH '$.outcome')) given
    LEFT JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id
    WHERE NOT given.outcome <=> 'finished' OR j.holds_slot OR j.unique_key IS NOT NULL;
    IF v_more THEN
        OPEN c_unusual;
        outcomes: LOOP
            SET v_more = FALSE;
            FETCH c_unusual INTO v_more, v_id, v_outcome, v_error, v_wait, v_limit_key, v_rate_key, v_key_rule, v_company,
                                 v_task, v_unique_key;
            IF NOT v_more THEN
                LEAVE outcomes;
            ELSEIF v_outcome = 'finished' THEN
                CALL sqlq_expire_slots(v_id);
                -- A job still owns its key here only if its worker ignored needs_keys.
                IF v_unique_key IS NOT NULL THEN
                    CALL sqlq_free_unique_key(v_task, v_unique_key, v_id);
                END IF;
            ELSEIF v_outcome IN ('errored', 'timed out', 'will retry', 'gave up', 'failed', 'discarded', 'snoozed',
                                 'released', 'interrupted', 'stalled', 'unknown', 'keyed') THEN
                CALL sqlq_settle_claim(
                    p_process_id, v_id, v_outcome, v_error, v_wait, v_limit_key, v_rate_key, v_key_rule, v_company, v_ending);
                IF v_ending = 'failed' THEN  -- Failures come in numbers, so they end in one statement.
                    SET v_failed_ids = CONCAT_WS(',', v_failed_ids, v_id);
                ELSEIF v_ending IS NOT NULL THEN
                    CALL sqlq_set_ending(v_ending, CONCAT('[', v_id, ']'), NULL, NULL, v_changed);
                END IF;
            ELSE
                CALL sqlq_refuse('each outcome needs an "id" and a known "outcome"');
            END IF;
        END LOOP;
        CLOSE c_unusual;
    END IF;

    IF v_failed_ids IS NOT NULL THEN
        CALL sqlq_set_ending('failed', CONCAT('[', v_failed_ids, ']'), NULL, NULL, v_changed);
    END IF;
    CALL sqlq_set_ending('finished', NULL, p_process_id, p_outcomes, p_successes);
END;
