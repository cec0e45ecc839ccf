-- CALL sqlq_list_queues(cap): rows of counts for each queue and state, and a row with a null state for each pause.
-- oldest_wait is the seconds since the oldest ready job fell due. served is whether a worker that is not dead lists the queue,
-- and is not draining. Ready and claimed jobs are all counted. In the other states counting stops near cap, and capped then says so.
-- Locks: none.
DROP PROCEDURE IF EXISTS sqlq_list_queues;
CREATE PROCEDURE sqlq_list_queues(p_cap INT)
SQL SECURITY INVOKER BEGIN
    SELECT CONVERT(c.queue USING utf8mb4) AS queue, c.state, c.jobs, c.capped,
           (SELECT TIMESTAMPDIFF(MICROSECOND, GREATEST(run_at, created_at), UTC_TIMESTAMP(6)) / 1e6
            FROM sqlq_job_rows WHERE id = c.first_id) AS oldest_wait,
           EXISTS (SELECT 1 FROM sqlq_live_ranges q WHERE c.queue BETWEEN q.first_name AND q.last_name) AS served
    FROM (
        SELECT queue, state, COUNT(*) AS jobs, FALSE AS capped, IF(state = 'ready', MIN(id), NULL) AS first_id
        FROM sqlq_job_rows FORCE INDEX (to_serve) WHERE state IN ('ready', 'claimed') GROUP BY state, queue
        UNION ALL
        SELECT queue, state, COUNT(*), SUM(COUNT(*)) OVER (PARTITION BY state) >= p_cap, NULL FROM (
            (SELECT queue, state FROM sqlq_job_rows FORCE INDEX (to_serve) WHERE state = 'scheduled' LIMIT p_cap)
            UNION ALL (SELECT queue, state FROM sqlq_job_rows FORCE INDEX (to_serve) WHERE state = 'blocked' LIMIT p_cap)
            UNION ALL (SELECT queue, state FROM sqlq_job_rows FORCE INDEX (to_serve) WHERE state = 'failed' LIMIT p_cap)
            UNION ALL (SELECT queue, state FROM sqlq_job_rows FORCE INDEX (to_serve) WHERE state = 'cancelled' LIMIT p_cap)
            UNION ALL (SELECT queue, state FROM sqlq_job_rows FORCE INDEX (to_serve) WHERE state = 'finished' LIMIT p_cap)) seen
        GROUP BY state, queue
        UNION ALL SELECT queue, NULL, 0, FALSE, NULL FROM sqlq_pauses) c
    ORDER BY c.queue;
END;
