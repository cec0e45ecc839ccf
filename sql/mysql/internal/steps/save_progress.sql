-- sqlq_save_progress(process_id, seq, job_id, value): replaces the job's progress, unless the call is a late copy of an
-- earlier one. It is no step, so the job's expiry stays as it is.
-- Locks: the caller holds the job.
DROP PROCEDURE IF EXISTS sqlq_save_progress;
CREATE PROCEDURE sqlq_save_progress(p_process_id BIGINT, p_seq BIGINT, p_job_id BIGINT, p_value LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    UPDATE sqlq_job_rows SET is_long = TRUE WHERE id = p_job_id;
    INSERT INTO sqlq_long_jobs (job_id) VALUES (p_job_id) ON DUPLICATE KEY UPDATE steps = steps;
    UPDATE sqlq_long_jobs SET progress = p_value, checkpoint_by = p_process_id, checkpoint_seq = p_seq
    WHERE job_id = p_job_id AND (checkpoint_by = p_process_id AND checkpoint_seq > p_seq) IS NOT TRUE;
END;
