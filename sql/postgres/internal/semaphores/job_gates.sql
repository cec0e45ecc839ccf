-- sqlq_job_gates(job, task): a row for each gate that a job must pass. A job has up to four, in turn: the stop of its task or
-- else the throttle of its queue, its concurrency_key, its task's limit and its task's rate. It has none while it lacks keys.
-- An override may lower a job's own limit, and replaces its task's. lasts is the seconds that a place is held, or null for as
-- long as the job runs.
-- PostgreSQL: the task is the job's row in sqlq_tasks, or nulls.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_job_gates(j sqlq_job_rows, t sqlq_tasks)
RETURNS TABLE (turn integer, gate text, capacity integer, is_rate boolean, lasts double precision) LANGUAGE sql STABLE AS $$
    -- Each subquery is run only for a caller that reads its column.
    SELECT g.turn, g.gate,
           least(g.own_limit, coalesce((SELECT c.capacity FROM sqlq_capacities c WHERE c.gate = g.gate), g.capacity)), g.turn = 3,
           CASE g.turn WHEN 0 THEN NULL WHEN 3 THEN coalesce((SELECT c.per FROM sqlq_capacities c WHERE c.gate = g.gate), t.rate_per)
                ELSE coalesce(g.lasts, (SELECT default_concurrency_control_period FROM sqlq_settings WHERE id = 1)) END
    FROM (SELECT CASE WHEN t.limit_to IS NOT NULL THEN coalesce(t.limit_key, j.limit_key) END AS limit_key) declared,
    LATERAL (VALUES
        (0, CASE WHEN t.is_stopped THEN 'limit:pysqlq.task/' || coalesce(t.current_name, t.name)
                 WHEN j.queue IN (SELECT queue FROM sqlq_throttled_queues()) THEN 'limit:pysqlq.queue/' || j.queue END, 0, NULL, NULL),
        -- A job's own key can name its task's gate, and then one place serves for both.
        (1, 'limit:' || nullif(j.concurrency_key, declared.limit_key), NULL, coalesce(j.concurrency_limit, 1), NULL),
        (2, 'limit:' || declared.limit_key, t.limit_to,
         CASE WHEN j.concurrency_key = declared.limit_key THEN coalesce(j.concurrency_limit, 1) END, t.limit_duration),
        (3, 'rate:' || CASE WHEN t.rate_to IS NOT NULL THEN coalesce(t.rate_key, j.rate_key) END, t.rate_to, NULL, NULL)
    ) g (turn, gate, capacity, own_limit, lasts)
    WHERE g.gate IS NOT NULL AND NOT sqlq_lacks_keys(j, t)
$$;
