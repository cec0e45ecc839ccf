-- sqlq_clear_finished(older_than, batch_size): deletes up to batch_size (at most 10,000) jobs that succeeded at least
-- older_than seconds ago. It leaves a job with steps for a later call once those before it have as many steps as one job
-- may. Returns one row: cleared.
-- PostgreSQL: it then does as sqlq_follow_up.
-- Locks: tries the rows, and as sqlq_follow_up.
CREATE OR REPLACE FUNCTION sqlq_clear_finished(older_than double precision, batch_size integer, OUT cleared integer)
LANGUAGE plpgsql SET search_path FROM CURRENT
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_hashjoin = off SET enable_mergejoin = off
SET plan_cache_mode = force_generic_plan SET jit = off  -- sqlq_work_on says why.
AS $$
DECLARE
    v_cutoff constant timestamptz := sqlq_now() - make_interval(secs => older_than);
    v_ids bigint[];
    v_left bigint[];
BEGIN
    v_ids := ARRAY(
        SELECT id FROM sqlq_finished_rows WHERE finished_at <= v_cutoff
          AND finished_at >= coalesce((SELECT history_from FROM sqlq_last_census()), '-infinity')
        ORDER BY finished_at LIMIT least(batch_size, sqlq_size_limit('jobs per call')) FOR UPDATE SKIP LOCKED);
    v_left := ARRAY(
        SELECT job_id FROM (SELECT job_id, sum(steps) OVER (ORDER BY job_id) - steps AS before FROM sqlq_long_jobs WHERE job_id = ANY (v_ids)) long
        WHERE before >= sqlq_size_limit('steps'));
    cleared := sqlq_delete_jobs(CASE v_left WHEN '{}' THEN v_ids ELSE ARRAY(SELECT unnest(v_ids) EXCEPT SELECT unnest(v_left)) END);
    PERFORM sqlq_follow_up(NULL);
END $$;
