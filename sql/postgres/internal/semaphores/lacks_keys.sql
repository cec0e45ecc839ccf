-- sqlq_lacks_keys(job, task): whether a worker must compute the job's declared keys, as it has none, or only those of
-- an earlier rule.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_lacks_keys(j sqlq_job_rows, t sqlq_tasks) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$
    SELECT (t.limit_to IS NOT NULL AND coalesce(t.limit_key, j.limit_key) IS NULL)
        OR (t.rate_to IS NOT NULL AND coalesce(t.rate_key, j.rate_key) IS NULL)
        OR (t.key_rule IS NOT NULL AND t.key_rule IS DISTINCT FROM j.key_rule)
$$;
