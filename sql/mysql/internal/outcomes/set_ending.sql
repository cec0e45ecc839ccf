-- sqlq_set_ending(ending, job_ids, process_id, outcomes, OUT changed): the one routine through which jobs end or reopen.
-- It acts on the given jobs that the process holds or, with a null process, on those that none holds.
--   'finished'   They succeeded. They are given as the 'finished' entries of outcomes, and not as job_ids.
--   'failed'     They failed for good.
--   'cancelled'  Those that have not ended yet are cancelled.
--   'discarded'  They are deleted, whether or not they had ended.
--   'reopened'   Those that had failed or were cancelled become ready, with fresh attempts.
-- Whether a job that finished or failed is kept follows the published rules. changed is the number of jobs.
-- Locks: waits for the jobs, by primary key only. The caller has freed their places and unique keys.
DROP PROCEDURE IF EXISTS sqlq_set_ending;
CREATE PROCEDURE sqlq_set_ending(
    p_ending VARCHAR(10) CHARSET ascii, p_job_ids LONGTEXT CHARSET utf8mb4, p_process_id BIGINT,
    p_outcomes LONGTEXT CHARSET utf8mb4, OUT p_changed INT)
SQL SECURITY INVOKER BEGIN
    DECLARE v_now DATETIME(6) DEFAULT UTC_TIMESTAMP(6);
    DECLARE v_preserve, v_is_bare BOOLEAN;
    DECLARE v_id BIGINT;
    DECLARE v_error_characters INT;
    DECLARE v_not_kept LONGTEXT CHARSET utf8mb4;

    IF p_ending = 'finished' THEN
        SELECT preserve_finished_jobs INTO v_preserve FROM sqlq_settings WHERE id = 1;
        SET v_is_bare = v_preserve AND NOT JSON_CONTAINS_PATH(p_outcomes, 'one', '$[*].result', '$[*].error');
        -- JSON_TABLE is slow to start, and slower with long text columns, so the common calls have statements of their own.
        IF v_is_bare AND JSON_LENGTH(p_outcomes) = 1 THEN
            SET v_id = IF(JSON_VALUE(p_outcomes, '$[0].outcome') = 'finished', JSON_VALUE(p_outcomes, '$[0].id'), NULL);
            UPDATE sqlq_job_rows
            SET state = 'finished', finished_at = v_now, succeeded_at = v_now, process_id = NULL,
                holds_slot = FALSE, unique_key = NULL, error = NULL
            WHERE id = v_id AND process_id = p_process_id;
        ELSEIF v_is_bare THEN
            UPDATE JSON_TABLE(p_outcomes, '$[*]' COLUMNS (id BIGINT PATH '$.id', outcome VARCHAR(40) PATH '$.outcome')) given
            STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id
            SET j.state = 'finished', j.finished_at = v_now, j.succeeded_at = v_now, j.process_id = NULL,
                j.holds_slot = FALSE, j.unique_key = NULL, j.error = NULL
            WHERE given.outcome = 'finished' AND j.process_id = p_process_id;
        ELSEIF v_preserve THEN
            CALL sqlq_size_limit('error characters', v_error_characters);
            UPDATE JSON_TABLE(p_outcomes, '$[*]' COLUMNS (
                id BIGINT PATH '$.id', outcome VARCHAR(40) PATH '$.outcome',
                result LONGTEXT CHARSET utf8mb4 PATH '$.result', error LONGTEXT CHARSET utf8mb4 PATH '$.error')) given
            STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id
            SET j.state = 'finished', j.finished_at = v_now, j.succeeded_at = v_now, j.process_id = NULL,
                j.holds_slot = FALSE, j.unique_key = NULL, j.result = given.result, j.error = LEFT(given.error, v_error_characters)
            WHERE given.outcome = 'finished' AND j.process_id = p_process_id;
        ELSE
            DELETE j FROM JSON_TABLE(p_outcomes, '$[*]' COLUMNS (id BIGINT PATH '$.id', outcome VARCHAR(40) PATH '$.outcome')) given
            STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id
            WHERE given.outcome = 'finished' AND j.process_id = p_process_id;
        END IF;
        SET p_changed = ROW_COUNT();

    ELSEIF p_ending IN ('failed', 'cancelled') THEN
        UPDATE JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
        STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id
        SET j.state = p_ending, j.finished_at = v_now, j.due_at = NULL, j.wait_kind = NULL, j.waits_on = NULL, j.unique_key = NULL
        WHERE j.process_id IS NULL AND j.state NOT IN ('finished', 'failed', 'cancelled');
        SET p_changed = ROW_COUNT();
        IF p_ending = 'failed' THEN
            -- The rules are read apart from the DELETE, which would lock them against a publish.
            SELECT CONCAT('[', GROUP_CONCAT(j.id), ']') INTO v_not_kept
            FROM JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
            STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id
            JOIN sqlq_settings s ON s.id = 1 LEFT JOIN sqlq_tasks t ON t.name = j.task
            WHERE COALESCE(t.destroy_failed_jobs, s.destroy_failed_jobs);
        END IF;
        IF v_not_kept IS NOT NULL THEN
            DELETE j FROM JSON_TABLE(v_not_kept, '$[*]' COLUMNS (id BIGINT PATH '$')) given
            STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id;
        END IF;

    ELSEIF p_ending = 'discarded' THEN
        DELETE j FROM JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
        STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id
        WHERE j.process_id IS NULL;
        SET p_changed = ROW_COUNT();

    ELSEIF p_ending = 'reopened' THEN
        UPDATE JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
        STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id
        SET j.state = 'ready', j.attempts = 0, j.crashes = 0, j.lone_crashes = 0, j.suspect_group = NULL, j.cancel_requested = FALSE,
            j.run_at = v_now, j.started_at = NULL, j.finished_at = NULL, j.unknown_since = NULL
        WHERE j.state IN ('failed', 'cancelled');
        SET p_changed = ROW_COUNT();
    END IF;
END;
