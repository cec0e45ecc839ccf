-- sqlq_is_gone(job_id, OUT is_gone): whether the job has finished or does not exist. One whose producer has not committed
-- can't be read, but its lock shows that it is there.
-- Locks: tries the job.
DROP PROCEDURE IF EXISTS sqlq_is_gone;
CREATE PROCEDURE sqlq_is_gone(p_job_id BIGINT, OUT p_is_gone BOOLEAN)
SQL SECURITY INVOKER BEGIN
    DECLARE v_unfinished INT;
    DECLARE EXIT HANDLER FOR 1205, 3572 SET p_is_gone = FALSE;  -- These are MariaDB's and MySQL's errors for a busy row.

    SELECT COUNT(*) INTO v_unfinished FROM sqlq_job_rows WHERE id = p_job_id AND state <> 'finished';
    -- With that setting, the error would undo the whole call.
    IF v_unfinished = 0 AND NOT @@innodb_rollback_on_timeout THEN
        /*M! SET STATEMENT innodb_lock_wait_timeout = 0 FOR */
        SELECT COUNT(*) INTO v_unfinished FROM sqlq_job_rows WHERE id = p_job_id AND state <> 'finished' FOR UPDATE /*!80000 NOWAIT */;
    END IF;
    SET p_is_gone = v_unfinished = 0;
END;
