-- The view sqlq_job_gates: a row for each gate that a job must pass. A job has up to four, in turn: the stop of its task or
-- else the throttle of its queue, its concurrency_key, its task's limit and its task's rate. It has none while it lacks keys.
-- An override may lower a job's own limit, and replaces its task's. lasts is the seconds that a place is held, or null for as
-- long as the job runs.
-- SQLite: a job that has no gate has one row, with a null gate.
-- Locks: none.
DROP VIEW IF EXISTS sqlq_job_gates;
CREATE VIEW sqlq_job_gates AS
SELECT g.*, turn = 3 AS is_rate,
       min(coalesce(c.capacity, CASE turn WHEN 0 THEN 0 WHEN 1 THEN own_limit WHEN 2 THEN limit_to ELSE rate_to END),
           iif(turn = 1 OR (turn = 2 AND own_key = limit_key), own_limit, 2147483647)) AS capacity,
       CASE turn WHEN 0 THEN NULL WHEN 3 THEN coalesce(c.per, rate_per)
                 ELSE coalesce(iif(turn = 2, limit_duration, NULL), (SELECT default_concurrency_control_period FROM sqlq_settings)) END AS lasts
FROM (
    SELECT r.*, turn.value AS turn,
           CASE WHEN lacks_keys THEN NULL WHEN turn.value = 0 THEN hold_gate WHEN turn.value = 3 THEN 'rate:' || rate_key
                ELSE 'limit:' || iif(turn.value = 1, own_key, limit_key) END AS gate
    -- Listing a job's turns is cheaper than trying all four. Its own key can name its task's gate, and then one place serves for both.
    FROM sqlq_job_rules r CROSS JOIN json_each(CASE
        WHEN coalesce(own_key, rate_key, hold_gate) IS NULL OR lacks_keys THEN '[2]'
        ELSE '[' || substr(iif(hold_gate IS NULL, '', ',0') || iif(nullif(own_key, limit_key) IS NULL, '', ',1')
                           || iif(limit_key IS NULL, '', ',2') || iif(rate_key IS NULL, '', ',3'), 2) || ']' END) turn) g
LEFT JOIN sqlq_capacities c ON c.gate = g.gate;
