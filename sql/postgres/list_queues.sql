-- sqlq_list_queues(): a row for each queue and state that has jobs, and one with a null state for each pause.
-- oldest_wait is the seconds since the oldest ready job fell due. served is whether a registered worker lists the queue.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_list_queues()
RETURNS TABLE (queue text, state text, jobs bigint, oldest_wait double precision, served boolean)
LANGUAGE sql SET search_path FROM CURRENT SET jit = off AS $$
    SELECT c.queue, c.state, c.jobs,
           CASE c.state WHEN 'ready' THEN (
               SELECT date_part('epoch', sqlq_now() - greatest(run_at, created_at)) FROM sqlq_job_rows WHERE id = c.first_id)
           END,
           EXISTS (SELECT FROM sqlq_process_queues q WHERE c.queue BETWEEN q.first_name AND q.last_name)
    FROM (
        SELECT queue, state, count(*) AS jobs, min(id) AS first_id FROM sqlq_job_rows GROUP BY queue, state
        UNION ALL SELECT queue, 'finished', count(*), NULL FROM sqlq_finished_rows GROUP BY queue
        UNION ALL SELECT queue, NULL, 0, NULL FROM sqlq_pauses) c
    ORDER BY c.queue
$$;
