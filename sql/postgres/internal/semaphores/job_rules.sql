-- sqlq_lacks_keys(job, task) and sqlq_allowed_attempts(task, own): what the rules in force ask of a job, apart from the
-- gates, which sqlq_job_gates has as rows. A job lacks keys if a worker must compute the declared ones, as it has none, or
-- only those of an earlier rule.
-- Locks: none.

-- The task is the job's row in sqlq_tasks, or nulls.
CREATE OR REPLACE FUNCTION sqlq_lacks_keys(j sqlq_job_rows, t sqlq_tasks) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$
    SELECT (t.limit_to IS NOT NULL AND coalesce(t.limit_key, j.limit_key) IS NULL)
        OR (t.rate_to IS NOT NULL AND coalesce(t.rate_key, j.rate_key) IS NULL)
        OR (t.key_rule IS NOT NULL AND t.key_rule IS DISTINCT FROM j.key_rule)
$$;

-- A job has its own number of attempts, else its task's, else the setting's. This returns a table, so that the planner can
-- write it into the caller's query.
CREATE OR REPLACE FUNCTION sqlq_allowed_attempts(p_task text, p_own integer) RETURNS TABLE (max_attempts integer)
LANGUAGE sql STABLE AS $$
    -- The list is hashed once for the caller's query, which spares most jobs a search of the index.
    SELECT coalesce(p_own, CASE WHEN p_task IN (SELECT t.name FROM sqlq_tasks t WHERE t.max_attempts IS NOT NULL)
                                THEN (SELECT t.max_attempts FROM sqlq_tasks t WHERE t.name = p_task) END,
                    (SELECT s.max_attempts FROM sqlq_settings s WHERE s.id = 1))
$$;

-- The names of throttles' gates lie together in the index, and "0" is the character after "/".
CREATE OR REPLACE FUNCTION sqlq_throttled_queues() RETURNS TABLE (queue text) LANGUAGE sql STABLE AS $$
    SELECT substr(gate, 20) FROM sqlq_capacities WHERE gate > 'limit:pysqlq.queue/' AND gate < 'limit:pysqlq.queue0'
$$;
