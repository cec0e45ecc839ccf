-- sqlq_summaries(job_id): the columns of sqlq_find_jobs for a job, but for next_id.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_summaries(p_job_id bigint)
RETURNS TABLE (
    id bigint, task text, queue text, state text, priority integer, attempts integer, run_at double precision, args text, error text,
    run_time double precision, started_at double precision, finished_at double precision, process_id bigint,
    is_stopping boolean, is_orphaned boolean)
LANGUAGE sql STABLE AS $$
    SELECT j.id, j.task, j.queue, j.state, j.priority, j.attempts, date_part('epoch', j.run_at), left(j.args, 500),
           split_part(left(j.error, 500), E'\n', 1), j.run_time, date_part('epoch', j.started_at), date_part('epoch', j.finished_at),
           j.process_id, j.state = 'claimed' AND (SELECT r.cancel_requested FROM sqlq_job_rows r WHERE r.id = j.id),
           j.state = 'claimed' AND j.process_id IN (SELECT h.id FROM sqlq_health() h WHERE h.health = 'dead')
    FROM sqlq_jobs j WHERE j.id = p_job_id
$$;
