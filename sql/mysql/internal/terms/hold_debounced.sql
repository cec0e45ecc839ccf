-- sqlq_hold_debounced(line, job_ids, merged_id): lets one job of a task and debounce key go on, and has the others wait as
-- 'debounce' in the line 'earlier job'. One that is running, or is going on with its steps, has that right. Next comes one
-- with steps that was retried by hand, once it has its turn, and last the merged job. That need not wait for a job of its own
-- order key, since the order keeps them apart. So the job that the others wait for never waits for another.
-- MySQL: it reads the line again, since another call may have let a job go on before these were locked.
-- Locks: the caller holds the jobs.
DROP PROCEDURE IF EXISTS sqlq_hold_debounced;
CREATE PROCEDURE sqlq_hold_debounced(p_line VARBINARY(780), p_job_ids LONGTEXT CHARSET utf8mb4, p_merged_id BIGINT)
SQL SECURITY INVOKER BEGIN
    DECLARE v_first_id BIGINT;
    DECLARE v_is_held, v_holds_others BOOLEAN;
    DECLARE CONTINUE HANDLER FOR NOT FOUND BEGIN END;

    SELECT j.id, j.is_held, (j.order_key = (SELECT order_key FROM sqlq_job_rows WHERE id = p_merged_id)) IS NOT TRUE
    INTO v_first_id, v_is_held, v_holds_others FROM sqlq_terms t FORCE INDEX (to_merge) STRAIGHT_JOIN sqlq_debounced_jobs j ON j.id = t.job_id
    WHERE t.debounce_line = p_line AND j.ends_first AND (NOT j.is_held OR (NOT j.awaits_turn AND JSON_CONTAINS(p_job_ids, CONCAT(j.id))))
    ORDER BY j.is_held, j.id LIMIT 1;
    IF v_is_held THEN
        CALL sqlq_unblock_jobs(JSON_ARRAY(v_first_id), 'debounce');
    END IF;
    IF p_merged_id IS NOT NULL AND v_holds_others THEN
        CALL sqlq_withdraw(JSON_ARRAY(p_merged_id));
        UPDATE sqlq_job_rows SET state = 'scheduled', due_at = NULL, wait_kind = 'debounce', waits_on = 'earlier job', suspect_group = NULL
        WHERE id = p_merged_id;
    ELSEIF p_merged_id IS NOT NULL THEN
        CALL sqlq_unblock_jobs(JSON_ARRAY(p_merged_id), 'debounce');
    END IF;
END;
