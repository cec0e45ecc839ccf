-- The view sqlq_claims: each job as sqlq_work_on gives it to a worker.
-- Locks: none.
CREATE OR REPLACE ALGORITHM = MERGE SQL SECURITY INVOKER VIEW sqlq_claims AS
SELECT j.id, CONVERT(j.task USING utf8mb4) AS task, CONVERT(j.queue USING utf8mb4) AS queue, j.args, j.meta,
       j.attempts AS attempt, TIMESTAMPDIFF(MICROSECOND, '1970-01-01', j.run_at) / 1e6 AS run_at, j.needs_keys, j.holds_slot,
       COALESCE(j.max_attempts, t.max_attempts, s.max_attempts) AS max_attempts, j.max_run_time,
       j.rate_gate IS NOT NULL OR j.expires_at IS NOT NULL AS is_timed, j.is_long, j.process_id
FROM sqlq_job_rows j FORCE INDEX (PRIMARY) JOIN sqlq_settings s ON s.id = 1 LEFT JOIN sqlq_tasks t ON t.name = j.task;
