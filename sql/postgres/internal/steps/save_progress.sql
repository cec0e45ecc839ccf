-- sqlq_save_progress(process_id, seq, job_id, value, is_long): replaces the job's progress, unless the call is a late copy of an
-- earlier one. It is no step, so the job's expiry stays as it is.
-- Locks: the caller holds the job.
CREATE OR REPLACE FUNCTION sqlq_save_progress(p_process_id bigint, p_seq bigint, p_job_id bigint, p_value text, p_is_long boolean) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    IF NOT p_is_long THEN
        PERFORM sqlq_mark_long(ARRAY[p_job_id]);
    END IF;
    UPDATE sqlq_long_jobs SET progress = p_value, checkpoint_by = p_process_id, checkpoint_seq = p_seq
    WHERE job_id = p_job_id AND (checkpoint_by = p_process_id AND checkpoint_seq > p_seq) IS NOT TRUE;
END $$;
