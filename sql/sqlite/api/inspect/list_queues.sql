-- list_queues(cap): rows of counts for each queue and state, and a row with a null state for each pause.
-- oldest_wait is the seconds since the oldest ready job fell due. served is whether a worker that is not dead lists the queue,
-- and is not draining. Ready and claimed jobs are all counted. In the other states counting stops near cap, and capped then says so.
-- Locks: none.

-- statement: read
SELECT c.queue, c.state, c.jobs, c.capped,
       (SELECT now - max(run_at, created_at) FROM sqlq_job_rows, sqlq_clock WHERE id = c.first_id) AS oldest_wait,
       EXISTS (SELECT 1 FROM sqlq_live_ranges q WHERE c.queue BETWEEN q.first_name AND q.last_name) AS served
FROM (
    SELECT queue, 'ready' AS state, count(*) AS jobs, 0 AS capped, min(id) AS first_id
    FROM sqlq_job_rows INDEXED BY sqlq_jobs_to_claim WHERE state = 'ready' GROUP BY queue
    UNION ALL
    SELECT queue, state, count(*), 0, NULL
    FROM sqlq_job_rows INDEXED BY sqlq_jobs_by_claim WHERE process_id IS NOT NULL GROUP BY queue
    UNION ALL
    SELECT queue, state, count(*), sum(count(*)) OVER (PARTITION BY part) >= :cap, NULL FROM (
        SELECT * FROM (SELECT 1 AS part, queue, state FROM sqlq_job_rows WHERE due_at IS NOT NULL AND state <> 'blocked' ORDER BY due_at LIMIT :cap)
        UNION ALL SELECT * FROM (SELECT 2, queue, state FROM sqlq_job_rows WHERE wait_kind IN ('limit', 'after', 'join', 'members', 'order', 'signal') LIMIT :cap)
        UNION ALL SELECT * FROM (
            SELECT 3, queue, state FROM sqlq_job_rows WHERE wait_kind IN ('rate', 'suspect') AND due_at IS NULL LIMIT :cap)
        UNION ALL SELECT * FROM (SELECT 4, queue, state FROM sqlq_job_rows WHERE state = 'failed' ORDER BY id DESC LIMIT :cap)
        UNION ALL SELECT * FROM (SELECT 5, queue, state FROM sqlq_job_rows WHERE state = 'cancelled' ORDER BY id DESC LIMIT :cap)
        UNION ALL SELECT * FROM (
            SELECT 6, queue, state FROM sqlq_job_rows WHERE state = 'finished' ORDER BY finished_at DESC LIMIT :cap))
    GROUP BY part, queue
    UNION ALL SELECT queue, NULL, 0, 0, NULL FROM sqlq_pauses) c
ORDER BY c.queue;
