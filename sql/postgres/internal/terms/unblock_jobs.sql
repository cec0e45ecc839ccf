-- sqlq_unblock_jobs(job_ids, wait_kind): these jobs no longer wait for their turn ('order') or a merge ('debounce'). Each
-- goes on to whatever else it waits for: its parents, its turn, its time or a worker.
-- PostgreSQL: with 'after', they no longer wait for their parents.
-- Locks: the caller holds the jobs.
CREATE OR REPLACE FUNCTION sqlq_unblock_jobs(p_job_ids bigint[], p_wait_kind text) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    v_now constant timestamptz := sqlq_now();
BEGIN
    UPDATE sqlq_job_rows
    SET generation = (SELECT sqlq_own_generation()), awaits_turn = awaits_turn AND p_wait_kind <> 'order',
        awaited_parents = CASE WHEN p_wait_kind <> 'after' THEN awaited_parents END,
        run_at = CASE p_wait_kind WHEN 'after' THEN greatest(run_at, v_now) ELSE run_at END,
        state = CASE WHEN wait_kind IS DISTINCT FROM p_wait_kind THEN state WHEN awaits_turn AND p_wait_kind <> 'order' THEN 'blocked'
                     WHEN run_at > v_now THEN 'scheduled' ELSE 'ready' END,
        due_at = CASE WHEN wait_kind IS DISTINCT FROM p_wait_kind THEN due_at
                      WHEN run_at > v_now AND (p_wait_kind = 'order' OR NOT awaits_turn) THEN run_at END,
        wait_kind = CASE WHEN wait_kind IS DISTINCT FROM p_wait_kind THEN wait_kind
                         WHEN awaits_turn AND p_wait_kind <> 'order' THEN 'order' END,
        waits_on = CASE WHEN wait_kind IS DISTINCT FROM p_wait_kind THEN waits_on
                        WHEN awaits_turn AND p_wait_kind <> 'order' THEN 'order:' || order_key END
    WHERE id = ANY (p_job_ids);
    PERFORM sqlq_wake();
END $$;
