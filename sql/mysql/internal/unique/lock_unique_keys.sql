-- sqlq_lock_unique_keys(job_ids, OUT absorbing): locks the unique keys that these locked jobs own. Gives a list of the jobs
-- whose keys it could not lock, because an open transaction has enqueued a duplicate. Afterwards the caller holds the key
-- of every other job that has one.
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
