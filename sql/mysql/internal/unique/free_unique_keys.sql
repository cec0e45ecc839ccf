-- sqlq_free_unique_keys(job_ids): lets new jobs take the keys of jobs that have just been claimed. Each key's row stays
-- until the claim ends, since a job that is handed back could not insert it again without waiting for a producer. The
-- routines after this one then drop the row, or give the key back.
-- Locks: none beyond the keys, which the caller holds.
DROP PROCEDURE IF EXISTS sqlq_free_unique_keys;
CREATE PROCEDURE sqlq_free_unique_keys(p_job_ids LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    UPDATE JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id
    STRAIGHT_JOIN sqlq_unique_keys k FORCE INDEX (PRIMARY) ON k.task = j.task AND k.unique_key = j.freed_key
    SET k.job_id = NULL;
END;

-- sqlq_lock_freed_keys(INOUT job_ids): locks the rows of the keys that these locked jobs' claims freed, where no
-- producer has come for them. Only those jobs are left in job_ids.
-- Locks: tries the keys' rows.
DROP PROCEDURE IF EXISTS sqlq_lock_freed_keys;
CREATE PROCEDURE sqlq_lock_freed_keys(INOUT p_job_ids LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    SELECT CONCAT('[', GROUP_CONCAT(j.id), ']') INTO p_job_ids FROM JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id
    STRAIGHT_JOIN sqlq_unique_keys k FORCE INDEX (PRIMARY) ON k.task = j.task AND k.unique_key = j.freed_key
    WHERE k.job_id IS NULL FOR UPDATE /*!80000 OF k */ SKIP LOCKED;
END;

-- sqlq_drop_freed_keys(job_ids): deletes the rows of the keys that these jobs' claims freed, unless a producer has come
-- for them. If that producer rolls back, the row stays free, and sqlq_repair deletes it.
-- Locks: tries the keys' rows.
DROP PROCEDURE IF EXISTS sqlq_drop_freed_keys;
CREATE PROCEDURE sqlq_drop_freed_keys(p_job_ids LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    CALL sqlq_lock_freed_keys(p_job_ids);
    DELETE k FROM JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id
    STRAIGHT_JOIN sqlq_unique_keys k FORCE INDEX (PRIMARY) ON k.task = j.task AND k.unique_key = j.freed_key;
END;

-- sqlq_regain_unique_keys(job_ids): gives jobs that are being handed back their unique keys again, where those are free.
-- Locks: tries the keys' rows. The caller holds the jobs.
DROP PROCEDURE IF EXISTS sqlq_regain_unique_keys;
CREATE PROCEDURE sqlq_regain_unique_keys(p_job_ids LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    CALL sqlq_lock_freed_keys(p_job_ids);
    -- Of two jobs with one key, the older regains it.
    SELECT CONCAT('[', GROUP_CONCAT(id), ']') INTO p_job_ids FROM (
        SELECT MIN(j.id) AS id FROM JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
        STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id GROUP BY j.task, j.freed_key) oldest;
    UPDATE JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id
    STRAIGHT_JOIN sqlq_unique_keys k FORCE INDEX (PRIMARY) ON k.task = j.task AND k.unique_key = j.freed_key
    SET k.job_id = j.id, j.unique_key = k.unique_key;
END;
