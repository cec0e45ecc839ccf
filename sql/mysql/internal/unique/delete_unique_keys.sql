-- sqlq_delete_unique_keys(job_ids, process_id): lets new jobs take the keys that these jobs own. It acts on the jobs that
-- the process holds or, with a null process, on those that none holds.
-- Locks: waits for the keys' rows, one at a time, and locks no job.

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

DROP PROCEDURE IF EXISTS sqlq_delete_unique_keys;
CREATE PROCEDURE sqlq_delete_unique_keys(p_job_ids LONGTEXT CHARSET utf8mb4, p_process_id BIGINT)
SQL SECURITY INVOKER BEGIN
    DECLARE v_id BIGINT;
    DECLARE v_task VARBINARY(255);
    DECLARE v_key VARBINARY(512);
    DECLARE c_owners CURSOR FOR
        SELECT j.id, j.task, j.unique_key FROM JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
        STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id
        WHERE j.unique_key IS NOT NULL AND j.process_id <=> p_process_id;
    DECLARE CONTINUE HANDLER FOR NOT FOUND SET v_id = NULL;

    OPEN c_owners;
    FETCH c_owners INTO v_id, v_task, v_key;
    WHILE v_id IS NOT NULL DO
        CALL sqlq_free_unique_key(v_task, v_key, v_id);
        FETCH c_owners INTO v_id, v_task, v_key;
    END WHILE;
    CLOSE c_owners;
END;
