-- sqlq_settle_claims(process_id, outcomes): takes jobs that did not succeed from their process, and puts them back in line
-- or ends them. Jobs that the process does not hold are left alone.
-- MySQL: outcomes is a JSON array, in which successes are ignored.
-- Locks: the caller holds the jobs. Tries their unique keys, then as sqlq_end_claims.
DROP PROCEDURE IF EXISTS sqlq_settle_claims;
CREATE PROCEDURE sqlq_settle_claims(p_process_id BIGINT, p_outcomes LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_ids, v_started_holders, v_unstarted_holders, v_left_tasks, v_absorbing, v_settlements LONGTEXT CHARSET utf8mb4;
    DECLARE v_reworded, v_to_report, v_failed, v_cancelled, v_discarded, v_to_tally LONGTEXT CHARSET utf8mb4;
    DECLARE v_any_keyed, v_any_may_be_unknown, v_any_key, v_any_long, v_any_debounced, v_any_holder BOOLEAN;
    DECLARE v_retried, v_changed INT;

    SELECT CONCAT('[', GROUP_CONCAT(id), ']'), MAX(outcome = 'keyed'), MAX(outcome IN ('keyed', 'unknown')), MAX(has_key), MAX(is_long), MAX(is_debounced),
           CONCAT('[', GROUP_CONCAT(IF(holds AND outcome NOT IN ('released', 'unknown', 'unfit'), id, NULL)), ']'),
           CONCAT('[', GROUP_CONCAT(IF(holds AND outcome IN ('released', 'unknown', 'unfit'), id, NULL)), ']')
    INTO v_ids, v_any_keyed, v_any_may_be_unknown, v_any_key, v_any_long, v_any_debounced, v_started_holders, v_unstarted_holders FROM (
        SELECT j.id, MIN(given.outcome) AS outcome, MAX(j.unique_key IS NOT NULL) AS has_key, MAX(j.is_long) AS is_long,
               MAX(j.debounce_key IS NOT NULL) AS is_debounced, MAX(j.holds_slot OR COALESCE(j.rate_gate, j.freed_key) IS NOT NULL) AS holds
        FROM JSON_TABLE(p_outcomes, '$[*]' COLUMNS (id BIGINT PATH '$.id', outcome VARCHAR(40) PATH '$.outcome')) given
        STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id
        WHERE given.outcome <> 'finished' AND j.process_id = p_process_id GROUP BY j.id) held;
    IF v_any_debounced THEN  -- A newer job may be waiting for such a run to end.
        CALL sqlq_note_debounced(v_ids);
    END IF;
    IF v_any_keyed THEN
        CALL sqlq_store_keys(p_process_id, p_outcomes);
    END IF;
    IF v_any_may_be_unknown THEN
        REPLACE INTO sqlq_unknown_tasks (process_id, task, queue, priority)
        SELECT p_process_id, r.task, r.queue, r.priority
        FROM JSON_TABLE(p_outcomes, '$[*]' COLUMNS (id BIGINT PATH '$.id', outcome VARCHAR(40) PATH '$.outcome')) given
        STRAIGHT_JOIN sqlq_job_rules r ON r.id = given.id STRAIGHT_JOIN sqlq_tasks t ON t.name = r.task
        WHERE r.process_id = p_process_id AND (given.outcome = 'unknown' OR (given.outcome = 'keyed' AND r.lacks_keys)) ORDER BY r.id;
        SELECT GROUP_CONCAT(HEX(task)) INTO v_left_tasks FROM sqlq_left_tasks WHERE process_id = p_process_id;
    END IF;
    IF v_started_holders IS NOT NULL THEN
        CALL sqlq_end_claims(v_started_holders, TRUE);
    END IF;
    IF v_unstarted_holders IS NOT NULL THEN
        CALL sqlq_end_claims(v_unstarted_holders, FALSE);
    END IF;
    IF v_any_key THEN
        CALL sqlq_lock_unique_keys(v_ids, v_absorbing);
    END IF;

    CALL sqlq_decide_settlement(p_process_id, p_outcomes, v_absorbing, v_left_tasks, v_settlements);
    SELECT GROUP_CONCAT(IF(error IS NULL, NULL, id)), COALESCE(SUM(fate = 'retry'), 0),
           CONCAT('[', GROUP_CONCAT(IF(is_reported OR (outcome IN ('unknown', 'unfit') AND ending = 'failed'),
                                       JSON_OBJECT('id', id, 'outcome', outcome, 'ending', ending), NULL)), ']'),
           CONCAT('[', GROUP_CONCAT(IF(ending = 'failed', id, NULL)), ']'), CONCAT('[', GROUP_CONCAT(IF(ending = 'cancelled', id, NULL)), ']'),
           CONCAT('[', GROUP_CONCAT(IF(ending = 'discarded', id, NULL)), ']'), CONCAT('[', GROUP_CONCAT(IF(ending IS NULL, NULL, id)), ']'),
           CONCAT('[', GROUP_CONCAT(IF(fate = 'retry' OR ending = 'failed',
                                       JSON_OBJECT('id', id, 'outcome', COALESCE(ending, 'retried'), 'run_time', run_time), NULL)), ']')
    INTO v_reworded, v_retried, v_to_report, v_failed, v_cancelled, v_discarded, v_ids, v_to_tally
    FROM JSON_TABLE(v_settlements, '$[*]' COLUMNS (
        id BIGINT PATH '$.id', outcome VARCHAR(40) PATH '$.outcome', fate VARCHAR(10) PATH '$.fate', ending VARCHAR(10) PATH '$.ending',
        error VARCHAR(200) PATH '$.error', is_reported INT PATH '$.is_reported', run_time DOUBLE PATH '$.run_time')) decided;

    CALL sqlq_store_errors(p_process_id, p_outcomes, v_reworded);
    IF v_reworded IS NOT NULL THEN
        CALL sqlq_store_errors(p_process_id, v_settlements, NULL);
    END IF;
    IF v_to_report IS NOT NULL THEN
        CALL sqlq_enqueue_reports(v_to_report);
    END IF;
    IF v_retried > 0 THEN
        CALL sqlq_tally_attempts(p_process_id, 'retried', v_to_tally, v_changed, v_any_holder);
    END IF;
    IF v_failed IS NOT NULL THEN
        CALL sqlq_tally_attempts(p_process_id, 'failed', v_to_tally, v_changed, v_any_holder);
    END IF;
    CALL sqlq_apply_settlement(v_settlements);
    IF v_any_long THEN
        CALL sqlq_settle_steps(p_outcomes, v_settlements);
    END IF;
    IF v_ids IS NOT NULL AND (v_any_key OR v_unstarted_holders IS NOT NULL) THEN  -- The keys are locked by now.
        CALL sqlq_delete_unique_keys(v_ids, NULL);
    END IF;
    IF v_failed IS NOT NULL THEN
        CALL sqlq_set_ending('failed', v_failed, NULL, NULL, v_changed);
    END IF;
    IF v_cancelled IS NOT NULL THEN
        CALL sqlq_set_ending('cancelled', v_cancelled, NULL, NULL, v_changed);
    END IF;
    IF v_discarded IS NOT NULL THEN
        CALL sqlq_set_ending('discarded', v_discarded, NULL, NULL, v_changed);
    END IF;
END;
