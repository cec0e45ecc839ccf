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
