-- sqlq_get_job(job_id): the job, if it is kept, with times as seconds since 1970. The id of a debounced enqueue gives the
-- job that it was merged into.
-- For a ready job that no worker will claim, waits_on is 'paused queue' or 'worker'.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_get_job(job_id bigint)
RETURNS TABLE (
    id bigint, task text, queue text, state text, priority integer, attempts integer, crashes integer,
    args text, meta text, result text, error text, created_at double precision, run_at double precision,
    started_at double precision, finished_at double precision, held_by text, waits_on text, errors text)
-- Unlike a SQL function, this keeps its plan, and planning takes longer than the read.
LANGUAGE plpgsql STABLE SET search_path FROM CURRENT
SET enable_seqscan = off SET plan_cache_mode = force_generic_plan SET jit = off
AS $$
DECLARE
    v_id constant bigint := coalesce((SELECT a.job_id FROM sqlq_aliases a WHERE a.id = $1), $1);
BEGIN
    RETURN QUERY
    SELECT j.id, j.task, j.queue, j.state, j.priority, j.attempts, j.crashes, j.args, j.meta, j.result, j.error,
           date_part('epoch', j.created_at), date_part('epoch', j.run_at), date_part('epoch', j.started_at),
           date_part('epoch', j.finished_at), j.held_by,
           CASE CASE WHEN j.state = 'ready' THEN (SELECT wait.wait_kind FROM sqlq_get_wait(j.id) wait) END
               WHEN 'pause' THEN 'paused queue' WHEN 'worker' THEN 'worker' ELSE j.waits_on
           END, j.errors
    FROM sqlq_jobs j WHERE j.id = v_id;
END $$;
