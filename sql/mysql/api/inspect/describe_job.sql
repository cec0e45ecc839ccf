-- CALL sqlq_describe_job(job_id): the row of sqlq_get_job, and then run_time, process_id, is_stopping, is_orphaned, progress and
-- cancelled_by. A claimed job is stopping once it has been cancelled, and orphaned while its process is dead.
-- Locks: none.
DROP PROCEDURE IF EXISTS sqlq_describe_job;
CREATE PROCEDURE sqlq_describe_job(p_job_id BIGINT)
SQL SECURITY INVOKER BEGIN
    SELECT COALESCE(MAX(job_id), p_job_id) INTO p_job_id FROM sqlq_aliases WHERE id = p_job_id;
    SELECT j.*, s.run_time, s.process_id, s.is_stopping, s.is_orphaned, (SELECT l.progress FROM sqlq_long_jobs l WHERE l.job_id = j.id) AS progress,
           (SELECT r.cancelled_by FROM sqlq_job_rows r WHERE r.id = j.id AND j.state NOT IN ('finished', 'failed')) AS cancelled_by
    FROM sqlq_job_records j JOIN sqlq_summaries s ON s.id = p_job_id WHERE j.id = p_job_id;
END;
