-- CALL sqlq_list_queues(): a row for each queue and state that has jobs, and one with a null state for each pause.
-- oldest_wait is the seconds since the oldest ready job fell due. served is whether a registered worker lists the queue.
-- Locks: none.
DROP PROCEDURE IF EXISTS sqlq_list_queues;
CREATE PROCEDURE sqlq_list_queues()
SQL SECURITY INVOKER BEGIN
    SELECT CONVERT(c.queue USING utf8mb4) AS queue, c.state, c.jobs,
           TIMESTAMPDIFF(MICROSECOND, c.oldest, UTC_TIMESTAMP(6)) / 1e6 AS oldest_wait,
           EXISTS (SELECT 1 FROM sqlq_process_queues q WHERE c.queue BETWEEN q.first_name AND q.last_name) AS served
    FROM (
        SELECT j.queue, j.state, j.jobs,
               IF(j.state = 'ready', (SELECT GREATEST(run_at, created_at) FROM sqlq_job_rows WHERE id = j.first_id), NULL) AS oldest
        FROM (SELECT state, queue, COUNT(*) AS jobs, MIN(id) AS first_id
              FROM sqlq_job_rows FORCE INDEX (to_claim) GROUP BY state, queue) j
        UNION ALL SELECT queue, NULL, 0, NULL FROM sqlq_pauses) c
    ORDER BY c.queue;
END;
