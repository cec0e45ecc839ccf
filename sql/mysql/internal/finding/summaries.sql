-- The view sqlq_summaries: the columns of sqlq_find_jobs for a job, but for next_id.
-- Locks: none.
CREATE OR REPLACE ALGORITHM = MERGE SQL SECURITY INVOKER VIEW sqlq_summaries AS
SELECT j.id, j.task, j.queue, j.state, j.priority, j.attempts, TIMESTAMPDIFF(MICROSECOND, '1970-01-01', j.run_at) / 1e6 AS run_at,
       LEFT(j.args, 500) AS args, SUBSTRING_INDEX(LEFT(j.error, 500), CHAR(10 USING utf8mb4), 1) AS error, j.run_time,
       TIMESTAMPDIFF(MICROSECOND, '1970-01-01', j.started_at) / 1e6 AS started_at,
       TIMESTAMPDIFF(MICROSECOND, '1970-01-01', j.finished_at) / 1e6 AS finished_at, j.process_id,
       j.state = 'claimed' AND (SELECT cancel_requested FROM sqlq_job_rows WHERE id = j.id) AS is_stopping,
       j.state = 'claimed' AND EXISTS (SELECT 1 FROM sqlq_health h WHERE h.id = j.process_id AND CAST(h.health AS BINARY) = 'dead') AS is_orphaned
FROM sqlq_jobs j;
