-- sqlq_save_checkpoint(process_id, seq, job_id, value): replaces the job's checkpoint, unless the call is a late copy of an
-- earlier one.
-- PostgreSQL: returns whether the checkpoint has changed.
-- Locks: the caller holds the job.
CREATE OR REPLACE FUNCTION sqlq_save_checkpoint(p_process_id bigint, p_seq bigint, p_job_id bigint, p_value text) RETURNS boolean
LANGUAGE plpgsql AS $$
DECLARE
    v_has_changed boolean;
BEGIN
    UPDATE sqlq_long_jobs SET checkpoint = p_value, checkpoint_at = sqlq_now(), checkpoint_by = p_process_id, checkpoint_seq = p_seq, earlier_steps = steps
    WHERE job_id = p_job_id AND (checkpoint_by = p_process_id AND checkpoint_seq > p_seq) IS NOT TRUE
    RETURNING p_value IS DISTINCT FROM (SELECT old.checkpoint FROM sqlq_long_jobs old WHERE old.job_id = p_job_id) INTO v_has_changed;
    RETURN v_has_changed IS TRUE;
END $$;
