-- sqlq_mark_long(job_ids): gives these jobs their rows in sqlq_long_jobs, and the mark that has claims and deletes look there.
-- Locks: the caller holds the jobs.
DROP PROCEDURE IF EXISTS sqlq_mark_long;
CREATE PROCEDURE sqlq_mark_long(p_job_ids LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    UPDATE JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id SET j.is_long = TRUE;
    INSERT INTO sqlq_long_jobs (job_id) SELECT id FROM JSON_TABLE(p_job_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    ON DUPLICATE KEY UPDATE steps = steps;
END;
