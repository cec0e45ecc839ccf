-- sqlq_job_gates(job_id): the gates that a job must pass in turn, each with its capacity and the seconds that a
-- slot lasts (null: until the job ends). A null gate is a declared one whose key a worker has yet to compute.
-- A job's own key can name its task's gate, which then comes twice.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_job_gates(p_job_id bigint) RETURNS SETOF sqlq_gate
LANGUAGE sql STABLE AS $$
    SELECT g.*
    FROM sqlq_job_rows j
    JOIN sqlq_settings s ON s.id = 1
    LEFT JOIN sqlq_tasks t ON t.name = j.task
    CROSS JOIN LATERAL (VALUES
        ('limit:' || j.concurrency_key,
         CASE WHEN j.concurrency_key IS NOT NULL THEN coalesce(j.concurrency_limit, 1) END,
         s.default_concurrency_control_period),
        ('limit:' || coalesce(t.limit_key, CASE WHEN NOT sqlq_lacks_keys(j, t) THEN j.limit_key END), t.limit_to,
         coalesce(t.limit_duration, s.default_concurrency_control_period)),
        -- The margin covers the uneven delay between a claim and the start of the job's code.
        ('rate:' || coalesce(t.rate_key, CASE WHEN NOT sqlq_lacks_keys(j, t) THEN j.rate_key END), t.rate_to,
         t.rate_per + least(t.rate_per * 0.02, 0.1))
    ) g (gate, capacity, lasts)
    WHERE j.id = p_job_id AND g.capacity IS NOT NULL
$$;
