-- sqlq_task_groups(): two rows for each task, for its limit and its rate, with what it declares. gate is that
-- of the whole group, or of the task's name where it declares none. task_gate is the one that stops the task alone.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_task_groups()
RETURNS TABLE (name text, current_name text, task_gate text, kind text, gate text, has_key boolean, is_declared boolean,
               capacity integer, per double precision)
LANGUAGE sql STABLE AS $$
    SELECT t.name, coalesce(t.current_name, t.name), 'limit:pysqlq.task/' || coalesce(t.current_name, t.name), r.kind,
           r.kind || ':' || coalesce(r.key, r.key_group, t.current_name, t.name), r.capacity IS NOT NULL AND r.key IS NULL,
           r.capacity IS NOT NULL, r.capacity, r.per
    FROM sqlq_tasks t, LATERAL (VALUES
        ('limit', t.limit_key, t.limit_group, CASE WHEN t.is_overridden THEN t.declared_limit_to ELSE t.limit_to END, NULL),
        ('rate', t.rate_key, t.rate_group, CASE WHEN t.is_overridden THEN t.declared_rate_to ELSE t.rate_to END,
         CASE WHEN t.is_overridden THEN t.declared_rate_per ELSE t.rate_per END)) r (kind, key, key_group, capacity, per)
$$;
