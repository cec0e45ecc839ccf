-- sqlq_debounced_jobs(job_id): says what merging must know of a debounced job that has not ended.
--   ends_first  It is running, or has steps.
--   is_held     It waits for a merge, or for an earlier job.
--   is_overdue  It has an order, and is still to start after its max_wait. Going last in that order again and again, it would
--               never run, so it takes in no more enqueues, unless the jobs of its debounce key differ in their order keys.
-- PostgreSQL: it is a function of one job, which the planner inlines.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_debounced_jobs(p_job_id bigint)
RETURNS TABLE (id bigint, order_key text, awaits_turn boolean, ends_first boolean, is_held boolean, is_overdue boolean)
LANGUAGE sql STABLE AS $$
    SELECT j.id, j.order_key, j.awaits_turn,
           j.process_id IS NOT NULL OR (j.is_long AND (SELECT l.steps > 0 OR l.checkpoint IS NOT NULL FROM sqlq_long_jobs l WHERE l.job_id = j.id)) IS TRUE,
           j.wait_kind IS NOT DISTINCT FROM 'debounce',
           (j.order_key IS NOT NULL AND j.attempts = 0 AND j.wait_kind IS DISTINCT FROM 'debounce'
            AND j.created_at + make_interval(secs => j.max_wait) <= (SELECT sqlq_now())) IS TRUE
    FROM sqlq_job_rows j WHERE j.id = p_job_id AND j.finished_at IS NULL OFFSET 0
$$;
