-- sqlq_begin_steps(job_id): prepares a running job for its steps. Its expiry is set aside, so that it can resume after a
-- wait or a deploy. sqlq_settle_steps puts that back if the job errs.
-- Locks: the caller holds the job.
CREATE OR REPLACE FUNCTION sqlq_begin_steps(p_job_id bigint) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    v_expires_at constant timestamptz := (SELECT expires_at FROM sqlq_job_rows WHERE id = p_job_id);
BEGIN
    PERFORM sqlq_mark_long(ARRAY[p_job_id]);
    IF v_expires_at IS NOT NULL THEN
        UPDATE sqlq_long_jobs SET expires_at = v_expires_at WHERE job_id = p_job_id;
        UPDATE sqlq_job_rows SET expires_at = NULL WHERE id = p_job_id;
        UPDATE sqlq_terms SET expires_at = NULL WHERE job_id = p_job_id;
    END IF;
END $$;
