-- sqlq_finish_tied(job_ids, process_id, outcomes, OUT changed): the part of sqlq_set_ending that finishes batches, members,
-- parents, dependents, and jobs with terms or steps. It takes either jobs that the caller holds, or a process's outcomes.
-- Locks: waits for the process's jobs.
DROP PROCEDURE IF EXISTS sqlq_finish_tied;
CREATE PROCEDURE sqlq_finish_tied(
    p_job_ids LONGTEXT CHARSET utf8mb4, p_process_id BIGINT, p_outcomes LONGTEXT CHARSET utf8mb4, OUT p_changed INT)
SQL SECURITY INVOKER BEGIN
    DECLARE v_now DATETIME(6) DEFAULT UTC_TIMESTAMP(6);
    DECLARE v_preserve BOOLEAN;
    DECLARE v_error_characters INT;

    IF p_job_ids IS NULL THEN
        SELECT CONCAT('[', GROUP_CONCAT(DISTINCT j.id), ']') INTO p_job_ids
        FROM JSON_TABLE(p_outcomes, '$[*]' COLUMNS (id BIGINT PATH '$.id', outcome VARCHAR(40) PATH '$.outcome')) given
        STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id
        WHERE given.outcome = 'finished' AND j.process_id = p_process_id FOR UPDATE /*!80000 OF j */;
    END IF;
    SET p_changed = COALESCE(JSON_LENGTH(p_job_ids), 0);
    IF p_changed > 0 THEN
        CALL sqlq_note_endings('finished', p_job_ids);
        IF JSON_CONTAINS_PATH(p_outcomes, 'one', '$[*].result', '$[*].error') THEN
            CALL sqlq_size_limit('error characters', v_error_characters);
            UPDATE JSON_TABLE(p_outcomes, '$[*]' COLUMNS (
                id BIGINT PATH '$.id', outcome VARCHAR(40) PATH '$.outcome', run_time DOUBLE PATH '$.run_time',
                result LONGTEXT CHARSET utf8mb4 PATH '$.result', error LONGTEXT CHARSET utf8mb4 PATH '$.error')) given
            STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id
            SET j.state = 'finished', j.finished_at = v_now, j.succeeded_at = v_now, j.process_id = NULL,
                j.holds_slot = FALSE, j.unique_key = NULL, j.result = given.result, j.error = LEFT(given.error, v_error_characters),
                j.run_time = given.run_time + COALESCE(j.earlier_runs, 0)
            WHERE given.outcome = 'finished' AND j.process_id = p_process_id;
        ELSE  -- Without long text columns, JSON_TABLE is much quicker.
            UPDATE JSON_TABLE(COALESCE(p_outcomes, p_job_ids), '$[*]' COLUMNS (
                bare_id BIGINT PATH '$', id BIGINT PATH '$.id', outcome VARCHAR(40) PATH '$.outcome', run_time DOUBLE PATH '$.run_time')) given
            STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = COALESCE(given.id, given.bare_id)
            SET j.state = 'finished', j.finished_at = v_now, j.succeeded_at = v_now, j.process_id = NULL,
                j.holds_slot = FALSE, j.unique_key = NULL, j.error = NULL, j.wait_kind = NULL, j.waits_on = NULL,
                j.run_time = given.run_time + COALESCE(j.earlier_runs, 0)
            WHERE p_outcomes IS NULL OR (given.outcome = 'finished' AND j.process_id = p_process_id);
        END IF;
        SELECT preserve_finished_jobs INTO v_preserve FROM sqlq_settings WHERE id = 1;
        IF NOT v_preserve THEN
            CALL sqlq_delete_jobs(p_job_ids, p_changed);
        END IF;
    END IF;
END;
