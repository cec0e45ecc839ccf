-- sqlq_lock_unique_keys(job_ids, OUT absorbing): locks the unique keys that these jobs own. Gives the jobs whose keys it
-- could not lock, because an open transaction has enqueued a duplicate.
-- MySQL: the caller has locked the jobs, and absorbing is a list. Afterwards the caller holds the key of every other job
-- that has one.
-- Locks: tries the keys' rows.
DROP PROCEDURE IF EXISTS sqlq_lock_unique_keys;
CREATE PROCEDURE sqlq_lock_unique_keys(p_job_ids LONGTEXT CHARSET utf8mb4, OUT p_absorbing LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_owners, v_dispossessed, v_locked LONGTEXT CHARSET utf8mb4;
    DECLARE v_count INT;

    SELECT CONCAT('[', GROUP_CONCAT(IF(k.job_id = j.id, j.id, NULL)), ']'),
           CONCAT('[', GROUP_CONCAT(IF(k.job_id = j.id, NULL, j.id)), ']')
    INTO v_owners, v_dispossessed FROM JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id
    LEFT JOIN sqlq_unique_keys k FORCE INDEX (PRIMARY) ON k.task = j.task AND k.unique_key = j.unique_key
    WHERE j.unique_key IS NOT NULL;
    IF v_dispossessed IS NOT NULL THEN  -- Their keys were deleted by hand, and may now be other jobs'.
        UPDATE JSON_TABLE(v_dispossessed, '$[*]' COLUMNS (id BIGINT PATH '$')) given
        STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id SET j.unique_key = NULL;
    END IF;
    SELECT COUNT(*), COALESCE(GROUP_CONCAT(j.id), '') INTO v_count, v_locked FROM JSON_TABLE(v_owners, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id
    STRAIGHT_JOIN sqlq_unique_keys k FORCE INDEX (PRIMARY) ON k.task = j.task AND k.unique_key = j.unique_key
    FOR UPDATE /*!80000 OF k */ SKIP LOCKED;
    SET p_absorbing = '';
    IF v_count < JSON_LENGTH(v_owners) THEN
        SELECT GROUP_CONCAT(id) INTO p_absorbing FROM JSON_TABLE(v_owners, '$[*]' COLUMNS (id BIGINT PATH '$')) given
        WHERE NOT FIND_IN_SET(id, v_locked);
    END IF;
END;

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
