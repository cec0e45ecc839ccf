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
