-- sqlq_lock_candidates(job_ids, start_within): those of the jobs that are still ready, can start before they expire and
-- could be locked, by priority and id.
-- rows has their addresses, which hold while they are locked.
-- are_plain says that none of them has a gate, a unique key, or a reason not to be read ahead.
-- Locks: tries the jobs.
CREATE OR REPLACE FUNCTION sqlq_lock_candidates(
    p_job_ids bigint[], p_start_within double precision, OUT ids bigint[], OUT rows tid[], OUT are_plain boolean)
LANGUAGE plpgsql AS $$
DECLARE
    v_start_by constant timestamptz := sqlq_now() + make_interval(secs => coalesce(p_start_within, 0));
BEGIN
    SELECT coalesce(array_agg(id), '{}'), array_agg(ctid), bool_or(is_special) IS NOT TRUE INTO ids, rows, are_plain FROM (
        SELECT id, ctid,
               crashes > 0 OR unique_key IS NOT NULL OR concurrency_key IS NOT NULL OR (expires_at IS NOT NULL AND p_start_within IS NULL)
                   OR octet_length(args) > sqlq_size_limit('read ahead args bytes')
                   OR task IN (SELECT name FROM sqlq_tasks
                               WHERE limit_to IS NOT NULL OR rate_to IS NOT NULL OR NOT rerun_interrupted) AS is_special
        FROM sqlq_job_rows
        -- Joining the state to '' keeps the planner on the primary key, and off the index of ready jobs.
        WHERE id = ANY (p_job_ids) AND state || '' = 'ready' AND (expires_at <= v_start_by) IS NOT TRUE
        ORDER BY priority, id FOR UPDATE SKIP LOCKED) locked;
END $$;
