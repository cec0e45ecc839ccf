-- sqlq_review_joins(job_ids, OUT changed): looks at jobs that wait at a join. Each becomes ready if all its jobs have ended, and otherwise
-- watches one that has not, as a dependent does.
-- MySQL: a job is left as it was if the one to watch is locked or has just ended, or once this call has read enough.
-- Locks: the caller holds the waiting jobs. Tries those that they are to watch.
DROP PROCEDURE IF EXISTS sqlq_review_joins;
CREATE PROCEDURE sqlq_review_joins(p_job_ids LONGTEXT CHARSET utf8mb4, OUT p_changed INT)
SQL SECURITY INVOKER BEGIN
    DECLARE v_ids LONGTEXT CHARSET utf8mb4;
    DECLARE v_job_id, v_awaited_id BIGINT;
    DECLARE v_index INT DEFAULT 0;
    DECLARE v_allowance INT;

    CALL sqlq_size_limit('parents', v_allowance);
    SET p_changed = 0;
    WHILE v_index < JSON_LENGTH(p_job_ids) AND v_allowance > 0 DO
        SET v_job_id = JSON_EXTRACT(p_job_ids, CONCAT('$[', v_index, ']')), v_index = v_index + 1;
        SELECT MAX(s.value) INTO v_ids FROM sqlq_long_jobs l STRAIGHT_JOIN sqlq_steps s FORCE INDEX (PRIMARY) ON s.job_id = l.job_id AND s.name = l.awaited_join
        WHERE l.job_id = v_job_id;
        SET v_allowance = v_allowance - 10 - COALESCE(JSON_LENGTH(v_ids), 0);  -- A join costs as much as ten of its jobs.
        CALL sqlq_awaited_join(v_ids, v_awaited_id);
        IF v_awaited_id IS NULL THEN
            UPDATE sqlq_job_rows SET state = 'ready', due_at = NULL, wait_kind = NULL, waits_on = NULL, run_at = UTC_TIMESTAMP(6) WHERE id = v_job_id;
            SET p_changed = p_changed + 1;
        ELSE
            SELECT MAX(id) INTO v_awaited_id FROM sqlq_job_rows FORCE INDEX (PRIMARY) WHERE id = v_awaited_id AND finished_at IS NULL FOR UPDATE SKIP LOCKED;
        END IF;
        IF v_awaited_id IS NOT NULL THEN
            UPDATE sqlq_job_rows SET is_watched = TRUE WHERE id = v_awaited_id;
            UPDATE sqlq_job_rows SET waits_on = CONCAT('job:', v_awaited_id) WHERE id = v_job_id;
            SET p_changed = p_changed + 1;
        END IF;
    END WHILE;
END;
