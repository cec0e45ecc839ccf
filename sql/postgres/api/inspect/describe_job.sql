-- sqlq_describe_job(job_id): the row of sqlq_get_job, and then run_time, process_id, is_stopping, is_orphaned, progress and
-- cancelled_by. A claimed job is stopping once it has been cancelled, and orphaned while its process is dead.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_describe_job(job_id bigint)
RETURNS TABLE (
    id bigint, task text, queue text, state text, priority integer, attempts integer, crashes integer,
    args text, meta text, result text, error text, created_at double precision, run_at double precision,
    started_at double precision, finished_at double precision, held_by text, waits_on text, errors text,
    run_time double precision, process_id bigint, is_stopping boolean, is_orphaned boolean, progress text, cancelled_by text)
LANGUAGE plpgsql STABLE SET search_path FROM CURRENT
SET enable_seqscan = off SET plan_cache_mode = force_generic_plan SET jit = off
AS $$
BEGIN
    RETURN QUERY
    -- The columns are named, since those of sqlq_get_job may grow.
    SELECT j.id, j.task, j.queue, j.state, j.priority, j.attempts, j.crashes, j.args, j.meta, j.result, j.error, j.created_at, j.run_at,
           j.started_at, j.finished_at, j.held_by, j.waits_on, j.errors, s.run_time, s.process_id, s.is_stopping, s.is_orphaned,
           (SELECT l.progress FROM sqlq_long_jobs l WHERE l.job_id = j.id),
           (SELECT r.cancelled_by FROM sqlq_job_rows r WHERE r.id = j.id AND j.state NOT IN ('finished', 'failed'))
    FROM sqlq_get_job($1) j, LATERAL (SELECT * FROM sqlq_summaries(j.id) LIMIT 1) s;
END $$;
