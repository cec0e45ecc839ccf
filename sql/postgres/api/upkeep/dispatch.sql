-- sqlq_dispatch(batch_size): makes ready up to batch_size (at most 10,000) scheduled jobs that are due, earliest first.
-- Before that it adds old tallies to the tasks' figures, and does as sqlq_follow_up. Returns one row: dispatched.
-- Locks: as sqlq_fold_tallies and sqlq_follow_up, and then tries the jobs.
CREATE OR REPLACE FUNCTION sqlq_dispatch(batch_size integer, OUT dispatched integer)
LANGUAGE plpgsql SET search_path FROM CURRENT
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_hashjoin = off SET enable_mergejoin = off
SET plan_cache_mode = force_generic_plan SET jit = off  -- sqlq_work_on says why.
AS $$
DECLARE
    v_now constant timestamptz := sqlq_now();
BEGIN
    PERFORM sqlq_fold_tallies(sqlq_size_limit('tallies per dispatch'));
    PERFORM sqlq_follow_up(NULL);
    UPDATE sqlq_job_rows SET state = 'ready', due_at = NULL, wait_kind = NULL, waits_on = NULL
    WHERE id = ANY (ARRAY(
        SELECT id FROM sqlq_job_rows WHERE due_at <= v_now
        ORDER BY due_at, id LIMIT least(batch_size, sqlq_size_limit('jobs per call')) FOR UPDATE SKIP LOCKED));
    GET DIAGNOSTICS dispatched = ROW_COUNT;
    IF dispatched > 0 THEN
        PERFORM sqlq_wake();
    END IF;
END $$;
