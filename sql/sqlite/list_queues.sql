-- list_queues(): a row for each queue and state that has jobs, and one with a null state for each pause.
-- oldest_wait is the seconds since the oldest ready job fell due. served is whether a registered worker lists the queue.
-- Locks: none.

-- statement: read
SELECT c.queue, c.state, c.jobs,
       iif(c.state = 'ready', (SELECT now - max(run_at, created_at) FROM sqlq_job_rows, sqlq_clock WHERE id = c.first_id), NULL)
           AS oldest_wait,
       EXISTS (SELECT 1 FROM sqlq_process_queues q WHERE c.queue BETWEEN q.first_name AND q.last_name) AS served
FROM (
    SELECT queue, state, count(*) AS jobs, min(id) AS first_id FROM sqlq_job_rows GROUP BY queue, state
    UNION ALL SELECT queue, NULL, 0, NULL FROM sqlq_pauses) c
ORDER BY c.queue;
