-- sqlq_list_cancelled(supervisor_id): a row (id) for each job of the supervisor's workers that was asked to stop.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_list_cancelled(supervisor_id bigint) RETURNS TABLE (id bigint)
LANGUAGE sql STABLE SET search_path FROM CURRENT SET enable_seqscan = off SET jit = off AS $$
    SELECT j.id FROM sqlq_processes p JOIN sqlq_job_rows j ON j.process_id = p.id
    WHERE p.supervisor_id = $1 AND j.cancel_requested
$$;
