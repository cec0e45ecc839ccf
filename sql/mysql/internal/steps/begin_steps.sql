-- sqlq_begin_steps(job_id): prepares a running job for its steps. Its expiry is set aside, so that it can resume after a
-- wait or a deploy. sqlq_settle_steps puts that back if the job errs.
-- Locks: the caller holds the job.
DROP PROCEDURE IF EXISTS sqlq_begin_steps;
CREATE PROCEDURE sqlq_begin_steps(p_job_id BIGINT)
SQL SECURITY INVOKER BEGIN
    DECLARE v_expires_at DATETIME(6);

    SELECT expires_at INTO v_expires_at FROM sqlq_job_rows WHERE id = p_job_id;
    UPDATE sqlq_job_rows SET is_long = TRUE, expires_at = NULL WHERE id = p_job_id;
    INSERT INTO sqlq_long_jobs (job_id, expires_at) VALUES (p_job_id, v_expires_at) ON DUPLICATE KEY UPDATE expires_at = v_expires_at;
    IF v_expires_at IS NOT NULL THEN
        UPDATE sqlq_terms SET expires_at = NULL WHERE job_id = p_job_id;
    END IF;
END;
