-- sqlq_clear_finished(older_than, batch_size): deletes up to batch_size (at most 10,000) jobs that succeeded
-- at least older_than seconds ago, then does as sqlq_follow_up. Returns one row: cleared.
-- Locks: tries the rows, and as sqlq_follow_up.
CREATE OR REPLACE FUNCTION sqlq_clear_finished(older_than double precision, batch_size integer, OUT cleared integer)
LANGUAGE plpgsql SET search_path FROM CURRENT
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_hashjoin = off SET enable_mergejoin = off
SET plan_cache_mode = force_generic_plan SET jit = off  -- sqlq_work_on says why.
AS $$
DECLARE
    v_cutoff constant timestamptz := sqlq_now() - make_interval(secs => older_than);
BEGIN
    cleared := sqlq_delete_jobs(ARRAY(
        SELECT id FROM sqlq_finished_rows WHERE finished_at <= v_cutoff
        ORDER BY finished_at LIMIT least(batch_size, sqlq_size_limit('jobs per call')) FOR UPDATE SKIP LOCKED));
    PERFORM sqlq_follow_up(NULL);
END $$;
