-- sqlq_left_tasks(process_id): the tasks that a worker leaves to others. It has said that it doesn't know them, and another
-- worker, which serves their jobs, has not.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_left_tasks(p_process_id bigint) RETURNS TABLE (task text)
LANGUAGE sql STABLE AS $$
    SELECT u.task FROM sqlq_unknown_tasks u
    WHERE u.process_id = p_process_id AND EXISTS (
        SELECT FROM sqlq_processes other
        WHERE other.suspects IS DISTINCT FROM 'only' AND sqlq_serves(other.id, u.queue, u.priority)
          AND NOT EXISTS (SELECT FROM sqlq_unknown_tasks WHERE process_id = other.id AND task = u.task))
$$;
