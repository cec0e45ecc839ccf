-- sqlq_set_ending(ending, job_ids, process_id, outcomes, OUT changed): the one routine through which jobs end or reopen. It
-- acts on the given jobs that the process holds or, with a null process, on those that none holds.
--   'finished'   They succeeded.
--   'failed'     They failed for good.
--   'cancelled'  Those that have not ended yet are cancelled.
--   'discarded'  They are deleted, whether or not they had ended.
--   'reopened'   Those that had failed or were cancelled get fresh attempts, and wait for their parents or members again.
-- Whether a job that finished or failed is kept follows the published rules, but a batch is always kept, as the only
-- record of its members. Their batches, dependents and order keys are told.
-- MySQL: a process's successes are given as the 'finished' entries of outcomes, and not as job_ids. changed is the number
-- of jobs.
-- Locks: waits for the jobs, by primary key only. The caller has freed their places and unique keys, and holds them unless
-- they are a process's successes.

-- Finishes batches, members, parents, dependents, and jobs with terms or steps. It takes either jobs that the caller holds,
-- or a process's outcomes.
DROP PROCEDURE IF EXISTS sqlq_finish_tied;
CREATE PROCEDURE sqlq_finish_tied(
    p_job_ids LONGTEXT CHARSET utf8mb4, p_process_id BIGINT, p_outcomes LONGTEXT CHARSET utf8mb4, OUT p_changed INT)
SQL SECURITY INVOKER BEGIN
    DECLARE v_now DATETIME(6) DEFAULT UTC_TIMESTAMP(6);
    DECLARE v_preserve BOOLEAN;
    DECLARE v_error_characters, v_deleted INT;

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
            SELECT CONCAT('[', GROUP_CONCAT(j.id), ']') INTO p_job_ids FROM JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
            STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id WHERE j.task <> 'pysqlq.batch';
            CALL sqlq_delete_jobs(p_job_ids, v_deleted);
        END IF;
    END IF;
END;

DROP PROCEDURE IF EXISTS sqlq_set_ending;
CREATE PROCEDURE sqlq_set_ending(
    p_ending VARCHAR(10) CHARSET ascii, p_job_ids LONGTEXT CHARSET utf8mb4, p_process_id BIGINT,
    p_outcomes LONGTEXT CHARSET utf8mb4, OUT p_changed INT)
SQL SECURITY INVOKER BEGIN
    DECLARE v_now DATETIME(6) DEFAULT UTC_TIMESTAMP(6);
    DECLARE v_preserve, v_is_bare, v_any_edge BOOLEAN;
    DECLARE v_id BIGINT;
    DECLARE v_error_characters, v_count INT;
    DECLARE v_not_kept LONGTEXT CHARSET utf8mb4;

    IF p_ending = 'finished' AND p_process_id IS NULL THEN
        CALL sqlq_finish_tied(p_job_ids, NULL, NULL, p_changed);

    ELSEIF p_ending = 'finished' THEN
        SELECT preserve_finished_jobs INTO v_preserve FROM sqlq_settings WHERE id = 1;
        SET v_is_bare = v_preserve AND NOT JSON_CONTAINS_PATH(p_outcomes, 'one', '$[*].result', '$[*].error');
        -- A job that is tied to no other needs one statement, and the rest are left for sqlq_finish_tied.
        -- JSON_TABLE is slow to start, and slower with long text columns, so the common calls have statements of their own.
        IF v_is_bare AND JSON_LENGTH(p_outcomes) = 1 THEN
            SET v_id = IF(JSON_VALUE(p_outcomes, '$[0].outcome') = 'finished', JSON_VALUE(p_outcomes, '$[0].id'), NULL);
            UPDATE sqlq_job_rows
            SET state = 'finished', finished_at = v_now, succeeded_at = v_now, process_id = NULL,
                holds_slot = FALSE, unique_key = NULL, error = NULL,
                run_time = JSON_VALUE(p_outcomes, '$[0].run_time') + COALESCE(earlier_runs, 0)
            WHERE id = v_id AND process_id = p_process_id AND batch_id IS NULL AND NOT is_watched AND NOT has_terms;
        ELSEIF v_is_bare THEN
            UPDATE JSON_TABLE(p_outcomes, '$[*]' COLUMNS (
                id BIGINT PATH '$.id', outcome VARCHAR(40) PATH '$.outcome', run_time DOUBLE PATH '$.run_time')) given
            STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id
            SET j.state = 'finished', j.finished_at = v_now, j.succeeded_at = v_now, j.process_id = NULL,
                j.holds_slot = FALSE, j.unique_key = NULL, j.error = NULL, j.run_time = given.run_time + COALESCE(j.earlier_runs, 0)
            WHERE given.outcome = 'finished' AND j.process_id = p_process_id AND j.batch_id IS NULL AND NOT j.is_watched AND NOT j.has_terms;
        ELSEIF v_preserve THEN
            CALL sqlq_size_limit('error characters', v_error_characters);
            UPDATE JSON_TABLE(p_outcomes, '$[*]' COLUMNS (
                id BIGINT PATH '$.id', outcome VARCHAR(40) PATH '$.outcome', run_time DOUBLE PATH '$.run_time',
                result LONGTEXT CHARSET utf8mb4 PATH '$.result', error LONGTEXT CHARSET utf8mb4 PATH '$.error')) given
            STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id
            SET j.state = 'finished', j.finished_at = v_now, j.succeeded_at = v_now, j.process_id = NULL,
                j.holds_slot = FALSE, j.unique_key = NULL, j.result = given.result, j.error = LEFT(given.error, v_error_characters),
                j.run_time = given.run_time + COALESCE(j.earlier_runs, 0)
            WHERE given.outcome = 'finished' AND j.process_id = p_process_id AND j.batch_id IS NULL AND NOT j.is_watched AND NOT j.has_terms;
        ELSE
            SELECT COUNT(*) > 0 INTO v_any_edge FROM JSON_TABLE(p_outcomes, '$[*]' COLUMNS (id BIGINT PATH '$.id')) given
            WHERE (given.id <= (SELECT MAX(job_id) FROM sqlq_edges) AND (
                EXISTS (SELECT 1 FROM sqlq_edges WHERE job_id = given.id) OR EXISTS (SELECT 1 FROM sqlq_edges WHERE parent_id = given.id)))
               OR ((SELECT MAX(job_id) FROM sqlq_joins) IS NOT NULL AND (
                (SELECT TRUE FROM sqlq_joins WHERE joined_id = given.id LIMIT 1) OR (SELECT TRUE FROM sqlq_joins WHERE job_id = given.id LIMIT 1)));
            DELETE j FROM JSON_TABLE(p_outcomes, '$[*]' COLUMNS (id BIGINT PATH '$.id', outcome VARCHAR(40) PATH '$.outcome')) given
            STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id
            WHERE given.outcome = 'finished' AND j.process_id = p_process_id AND j.batch_id IS NULL AND NOT j.is_watched AND NOT j.has_terms
              AND NOT j.is_long AND NOT v_any_edge;
        END IF;
        SET p_changed = ROW_COUNT();
        IF p_changed < JSON_LENGTH(p_outcomes) THEN
            CALL sqlq_finish_tied(NULL, p_process_id, p_outcomes, v_count);
            SET p_changed = p_changed + v_count;
        END IF;

    ELSEIF p_ending IN ('failed', 'cancelled') THEN
        CALL sqlq_note_endings(p_ending, p_job_ids);
        UPDATE JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
        STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id
        SET j.state = p_ending, j.finished_at = v_now, j.due_at = NULL, j.unique_key = NULL,
            j.wait_kind = IF(j.wait_kind = 'retry', j.wait_kind, NULL), j.waits_on = IF(j.wait_kind = 'retry', j.waits_on, NULL)
        WHERE j.process_id IS NULL AND j.state NOT IN ('finished', 'failed', 'cancelled');
        SET p_changed = ROW_COUNT();
        IF p_ending = 'failed' THEN
            -- The rules are read apart from the DELETE, which would lock them against a publish.
            SELECT CONCAT('[', GROUP_CONCAT(j.id), ']') INTO v_not_kept
            FROM JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
            STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id
            JOIN sqlq_settings s ON s.id = 1 LEFT JOIN sqlq_tasks t ON t.name = j.task
            WHERE j.task <> 'pysqlq.batch' AND NOT j.keeps_turn AND COALESCE(t.destroy_failed_jobs, s.destroy_failed_jobs);
        END IF;
        IF v_not_kept IS NOT NULL THEN
            CALL sqlq_delete_jobs(v_not_kept, v_count);
        END IF;

    ELSEIF p_ending = 'discarded' THEN
        CALL sqlq_note_endings(p_ending, p_job_ids);
        CALL sqlq_delete_jobs(p_job_ids, p_changed);

    ELSEIF p_ending = 'reopened' THEN
        CALL sqlq_note_endings(p_ending, p_job_ids);
        CALL sqlq_reopen_jobs(p_job_ids, p_changed);
    END IF;
END;
