-- sqlq_list_queues(cap): rows of counts for each queue and state, and a row with a null state for each pause.
-- oldest_wait is the seconds since the oldest ready job fell due. served is whether a worker that is not dead lists the queue,
-- and is not draining. Ready and claimed jobs are all counted. In the other states counting stops near cap, and capped then says so.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_list_queues(cap integer)
RETURNS TABLE (queue text, state text, jobs bigint, capped boolean, oldest_wait double precision, served boolean)
LANGUAGE sql SET search_path FROM CURRENT SET jit = off SET enable_seqscan = off SET enable_bitmapscan = off AS $$
    WITH ranges AS MATERIALIZED (SELECT * FROM sqlq_live_ranges())
    SELECT c.queue, c.state, c.jobs, c.capped,
           (SELECT date_part('epoch', sqlq_now() - greatest(run_at, created_at)) FROM sqlq_job_rows WHERE id = c.first_id),
           EXISTS (SELECT FROM ranges q WHERE c.queue BETWEEN q.first_name AND q.last_name)
    FROM (
        SELECT queue, 'ready' AS state, count(*) AS jobs, false AS capped, min(id) AS first_id
        FROM sqlq_job_rows WHERE state = 'ready' AND generation = ANY (sqlq_live_generations('ready')) GROUP BY queue
        UNION ALL SELECT queue, 'claimed', count(*), false, NULL FROM sqlq_job_rows WHERE state = 'claimed' GROUP BY queue
        UNION ALL
        SELECT queue, state, count(*), sum(count(*)) OVER (PARTITION BY part) >= cap, NULL FROM (
            (SELECT 1 AS part, queue, state FROM sqlq_job_rows
             WHERE generation = ANY (sqlq_live_generations('scheduled')) AND due_at IS NOT NULL AND state <> 'blocked' ORDER BY generation, due_at LIMIT cap)
            UNION ALL (SELECT 2, queue, state FROM sqlq_job_rows WHERE wait_kind IN ('limit', 'after', 'join', 'members', 'order', 'signal') LIMIT cap)
            UNION ALL (SELECT 3, queue, state FROM sqlq_job_rows WHERE wait_kind IN ('rate', 'suspect', 'debounce') AND due_at IS NULL LIMIT cap)
            UNION ALL (SELECT 4, queue, state FROM sqlq_job_rows WHERE state = 'failed' ORDER BY id DESC LIMIT cap)
            UNION ALL (SELECT 5, queue, state FROM sqlq_job_rows WHERE state = 'cancelled' ORDER BY id DESC LIMIT cap)
            UNION ALL (SELECT 6, queue, 'finished' FROM sqlq_finished_rows ORDER BY finished_at DESC LIMIT cap)) seen
        GROUP BY part, queue, state
        UNION ALL SELECT queue, NULL, 0, false, NULL FROM sqlq_pauses) c
    ORDER BY c.queue
$$;
