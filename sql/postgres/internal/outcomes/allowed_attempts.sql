-- sqlq_allowed_attempts(task, own): how many attempts a job has: its own number, else its task's, else the setting.
-- It returns a table, so that the planner can write it into the caller's query.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_allowed_attempts(p_task text, p_own integer) RETURNS TABLE (max_attempts integer)
LANGUAGE sql STABLE AS $$
    SELECT coalesce(p_own, (SELECT t.max_attempts FROM sqlq_tasks t WHERE t.name = p_task),
                    (SELECT s.max_attempts FROM sqlq_settings s WHERE s.id = 1))
$$;
