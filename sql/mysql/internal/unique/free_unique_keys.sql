-- sqlq_free_unique_keys(job_ids): lets new jobs take the keys of jobs that have just been claimed. Each key's row stays
-- until the claim ends, since a job that is handed back could not insert it again without waiting for a producer.
-- Locks: none beyond the keys, which the caller holds.
DROP PROCEDURE IF EXISTS sqlq_free_unique_keys;
CREATE PROCEDURE sqlq_free_unique_keys(p_job_ids LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    UPDATE JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id
    STRAIGHT_JOIN sqlq_unique_keys k FORCE INDEX (PRIMARY) ON k.task = j.task AND k.unique_key = j.freed_key
    SET k.job_id = NULL;
END;
