-- sqlq_job_gates(job, task): a row for each gate that a job must pass. A job has up to three, in turn: its concurrency_key,
-- its task's limit and its task's rate. It has none while it lacks keys. lasts is the seconds that a place is held, or null
-- for as long as the job runs.
-- PostgreSQL: the task is the job's row in sqlq_tasks, or nulls.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_job_gates(j sqlq_job_rows, t sqlq_tasks)
RETURNS TABLE (turn integer, gate text, capacity integer, is_rate boolean, lasts double precision) LANGUAGE sql STABLE AS $$
    SELECT g.turn, g.gate, g.capacity, g.is_rate,
           coalesce(g.lasts, (SELECT default_concurrency_control_period FROM sqlq_settings WHERE id = 1))
    FROM (SELECT CASE WHEN t.limit_to IS NOT NULL THEN coalesce(t.limit_key, j.limit_key) END AS limit_key) declared,
    LATERAL (VALUES
        -- A job's own key can name its task's gate, and then one place serves for both.
        (1, 'limit:' || nullif(j.concurrency_key, declared.limit_key), coalesce(j.concurrency_limit, 1), false, NULL),
        (2, 'limit:' || declared.limit_key,
         least(t.limit_to, CASE WHEN j.concurrency_key = declared.limit_key THEN coalesce(j.concurrency_limit, 1) END),
         false, t.limit_duration),
        (3, 'rate:' || CASE WHEN t.rate_to IS NOT NULL THEN coalesce(t.rate_key, j.rate_key) END, t.rate_to, true, t.rate_per)
    ) g (turn, gate, capacity, is_rate, lasts)
    WHERE g.gate IS NOT NULL AND NOT sqlq_lacks_keys(j, t)
$$;
