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
