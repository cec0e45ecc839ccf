-- The view sqlq_job_gates: a row for each gate that a job must pass. A job has up to three, in turn: its concurrency_key,
-- its task's limit and its task's rate. It has none while it lacks keys. lasts is the seconds that a place is held, or null
-- for as long as the job runs.
-- SQLite: a job that has no gate has one row, with a null gate.
-- Locks: none.
DROP VIEW IF EXISTS sqlq_job_gates;
CREATE VIEW sqlq_job_gates AS
SELECT r.*, turn.value AS turn, turn.value = 3 AS is_rate,
       CASE WHEN lacks_keys THEN NULL WHEN turn.value = 3 THEN 'rate:' || rate_key
            ELSE 'limit:' || iif(turn.value = 1, own_key, limit_key) END AS gate,
       CASE turn.value WHEN 1 THEN own_limit WHEN 2 THEN min(limit_to, iif(own_key = limit_key, own_limit, limit_to))
                       ELSE rate_to END AS capacity,
       coalesce(CASE turn.value WHEN 2 THEN limit_duration WHEN 3 THEN rate_per END,
                (SELECT default_concurrency_control_period FROM sqlq_settings)) AS lasts
FROM sqlq_job_rules r CROSS JOIN json_each('[1, 2, 3]') turn
-- A job's own key can name its task's gate, and then one place serves for both.
WHERE iif(lacks_keys OR coalesce(own_key, limit_key, rate_key) IS NULL, turn.value = 1,
          CASE turn.value WHEN 1 THEN nullif(own_key, limit_key) WHEN 2 THEN limit_key ELSE rate_key END IS NOT NULL);
