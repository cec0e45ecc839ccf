-- sqlq_lock_unique_key(task, key, job_id, OUT free): false while an open transaction has enqueued a duplicate of the job.
-- Locks: tries the key's row.
DROP PROCEDURE IF EXISTS sqlq_lock_unique_key;
CREATE PROCEDURE sqlq_lock_unique_key(p_task VARBINARY(255), p_key VARBINARY(512), p_job_id BIGINT, OUT p_free BOOLEAN)
SQL SECURITY INVOKER BEGIN
    SELECT COUNT(*) = 0 INTO p_free FROM sqlq_unique_keys WHERE task = p_task AND unique_key = p_key AND job_id <=> p_job_id;
    IF NOT p_free THEN
        SELECT COUNT(*) INTO p_free FROM sqlq_unique_keys WHERE task = p_task AND unique_key = p_key FOR UPDATE SKIP LOCKED;
    END IF;
END;
