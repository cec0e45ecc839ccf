-- sqlq_free_unique_key(task, key, job_id): lets new jobs take the key, if this job still owns it.
-- Locks: waits for the key's row.
DROP PROCEDURE IF EXISTS sqlq_free_unique_key;
CREATE PROCEDURE sqlq_free_unique_key(p_task VARBINARY(255), p_key VARBINARY(512), p_job_id BIGINT)
SQL SECURITY INVOKER BEGIN
    DECLARE v_owned BOOLEAN;
    SELECT COUNT(*) INTO v_owned FROM sqlq_unique_keys WHERE task = p_task AND unique_key = p_key AND job_id <=> p_job_id;
    IF v_owned THEN  -- Without this test, the delete could wait for the open transaction of the key's next owner.
        DELETE FROM sqlq_unique_keys WHERE task = p_task AND unique_key = p_key AND job_id <=> p_job_id;
    END IF;
END;
