-- sqlq_get_state(job_id): one row with the job's state and progress, if it is kept. It reads so little that a watcher
-- may call it many times a second.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_get_state(job_id bigint) RETURNS TABLE (state text, progress text)
LANGUAGE plpgsql STABLE SET search_path FROM CURRENT
SET enable_seqscan = off SET plan_cache_mode = force_generic_plan SET jit = off
AS $$
DECLARE
    v_id constant bigint := coalesce((SELECT a.job_id FROM sqlq_aliases a WHERE a.id = $1), $1);
BEGIN
    RETURN QUERY SELECT j.state, j.progress FROM sqlq_jobs j WHERE j.id = v_id;
END $$;
