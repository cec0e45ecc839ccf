-- The view sqlq_job_gates: a row for each gate that a job must pass. A job has up to three, in turn: its concurrency_key,
-- its task's limit and its task's rate. It has none while it lacks keys. lasts is the seconds that a place is held, or null
-- for as long as the job runs.
-- MySQL: a job that has no gate has one row, with a null gate.
-- Locks: none.
CREATE OR REPLACE ALGORITHM = MERGE SQL SECURITY INVOKER VIEW sqlq_job_gates AS
SELECT r.*, turn, turn = 3 AS is_rate,
       CASE WHEN lacks_keys THEN NULL WHEN turn = 3 THEN CONCAT('rate:', rate_key)
            ELSE CONCAT('limit:', IF(turn = 1, own_key, limit_key)) END AS gate,
       CASE turn WHEN 1 THEN own_limit WHEN 2 THEN LEAST(limit_to, IF(own_key = limit_key, own_limit, limit_to))
                 ELSE rate_to END AS capacity,
       COALESCE(CASE turn WHEN 2 THEN limit_duration WHEN 3 THEN rate_per END, default_concurrency_control_period) AS lasts
FROM sqlq_job_rules r STRAIGHT_JOIN (SELECT 1 AS turn UNION ALL SELECT 2 UNION ALL SELECT 3) turns
-- A job's own key can name its task's gate, and then one place serves for both.
WHERE CASE WHEN lacks_keys OR COALESCE(own_key, limit_key, rate_key) IS NULL THEN turn = 1
           ELSE CASE turn WHEN 1 THEN NULLIF(own_key, limit_key) WHEN 2 THEN limit_key ELSE rate_key END IS NOT NULL END;
