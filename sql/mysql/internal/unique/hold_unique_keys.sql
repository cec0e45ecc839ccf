-- sqlq_hold_unique_keys(job_ids, wait, OUT held_up_id): locks the unique keys of the jobs that are not claimed, without
-- freeing them. Unless it may wait, it stops at the first job whose key an open transaction holds, and gives its id.
-- Locks: waits for the keys' rows or tries them, in the order of their jobs' ids.
DROP PROCEDURE IF EXISTS sqlq_hold_unique_keys;
CREATE PROCEDURE sqlq_hold_unique_keys(p_job_ids LONGTEXT CHARSET utf8mb4, p_wait BOOLEAN, OUT p_held_up_id BIGINT)
SQL SECURITY INVOKER BEGIN
    DECLARE v_id BIGINT;
    DECLARE v_task VARBINARY(255);
    DECLARE v_key VARBINARY(512);
    DECLARE v_held BOOLEAN;
    -- The join leaves out a key that has passed to another job, whose open transaction is not ours to wait for.
    DECLARE c_owners CURSOR FOR
        SELECT j.id, j.task, j.unique_key FROM JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
        STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id
        STRAIGHT_JOIN sqlq_unique_keys k FORCE INDEX (PRIMARY) ON k.task = j.task AND k.unique_key = j.unique_key
        WHERE j.process_id IS NULL AND k.job_id = j.id ORDER BY j.id;
    DECLARE CONTINUE HANDLER FOR NOT FOUND BEGIN END;

    OPEN c_owners;
    owners: WHILE p_held_up_id IS NULL DO
        SET v_id = NULL;
        FETCH c_owners INTO v_id, v_task, v_key;
        IF v_id IS NULL THEN
            LEAVE owners;
        ELSEIF p_wait THEN
            SELECT COUNT(*) INTO v_held FROM sqlq_unique_keys WHERE task = v_task AND unique_key = v_key FOR UPDATE;
        ELSE
            CALL sqlq_lock_unique_key(v_task, v_key, v_id, v_held);
            SET p_held_up_id = IF(v_held, NULL, v_id);
        END IF;
    END WHILE;
    CLOSE c_owners;
END;
