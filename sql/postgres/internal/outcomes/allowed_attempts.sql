-- sqlq_allowed_attempts(task, own): how many attempts a job has: its own number, else its task's, else the setting.
-- It returns a table, so that the planner can write it into the caller's query.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_allowed_attempts(p_task text, p_own integer) RETURNS TABLE (max_attempts integer)
LANGUAGE sql STABLE AS $$
    -- The list is hashed once for the caller's query, which spares most jobs a search of the index.
    SELECT coalesce(p_own, CASE WHEN p_task IN (SELECT t.name FROM sqlq_tasks t WHERE t.max_attempts IS NOT NULL)
                                THEN (SELECT t.max_attempts FROM sqlq_tasks t WHERE t.name = p_task) END,
                    (SELECT s.max_attempts FROM sqlq_settings s WHERE s.id = 1))
$$;
