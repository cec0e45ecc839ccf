-- The view sqlq_job_gates: a row for each gate that a job must pass. A job has up to four, in turn: the stop of its task or
-- else the throttle of its queue, its concurrency_key, its task's limit and its task's rate. It has none while it lacks keys.
-- An override may lower a job's own limit, and replaces its task's. lasts is the seconds that a place is held, or null for as
-- long as the job runs.
-- MySQL: a job that has no gate has one row, with a null gate. sqlq_gate_names is cheaper, for callers that need no capacity.
-- Locks: none.
CREATE OR REPLACE ALGORITHM = MERGE SQL SECURITY INVOKER VIEW sqlq_gate_names AS
SELECT r.*, turn,
       CASE WHEN lacks_keys THEN NULL WHEN turn = 0 THEN hold_gate WHEN turn = 3 THEN CONCAT('rate:', rate_key)
            ELSE CONCAT('limit:', IF(turn = 1, own_key, limit_key)) END AS gate
FROM sqlq_job_rules r STRAIGHT_JOIN (SELECT 0 AS turn UNION ALL SELECT 1 UNION ALL SELECT 2 UNION ALL SELECT 3) turns
-- A job's own key can name its task's gate, and then one place serves for both.
WHERE CASE WHEN lacks_keys OR COALESCE(limit_key, own_key, rate_key, hold_gate) IS NULL THEN turn = 1
           ELSE CASE turn WHEN 0 THEN hold_gate WHEN 1 THEN NULLIF(own_key, limit_key) WHEN 2 THEN limit_key ELSE rate_key END IS NOT NULL END;

CREATE OR REPLACE ALGORITHM = MERGE SQL SECURITY INVOKER VIEW sqlq_job_gates AS
SELECT g.*, turn = 3 AS is_rate,
       LEAST(COALESCE(c.capacity, CASE turn WHEN 0 THEN 0 WHEN 1 THEN own_limit WHEN 2 THEN limit_to ELSE rate_to END),
             IF(turn = 1 OR (turn = 2 AND own_key = limit_key), own_limit, 2147483647)) AS capacity,
       CASE turn WHEN 0 THEN NULL WHEN 3 THEN COALESCE(c.per, rate_per)
                 ELSE COALESCE(IF(turn = 2, limit_duration, NULL), default_concurrency_control_period) END AS lasts
FROM sqlq_gate_names g LEFT JOIN sqlq_capacities c ON c.gate = g.gate;
