-- sqlq_left_tasks(process_id): the tasks that a worker leaves to others. It has said that it doesn't know them, and another
-- worker, which serves their jobs, has not.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_left_tasks(p_process_id bigint) RETURNS TABLE (task text)
LANGUAGE sql STABLE AS $$
    SELECT u.task FROM sqlq_unknown_tasks u
    WHERE u.process_id = p_process_id AND EXISTS (
        -- Unlike sqlq_serves, this holds while the queue is paused, since the task may have jobs in other queues.
        SELECT FROM sqlq_processes other JOIN sqlq_process_queues q ON q.process_id = other.id
        WHERE other.suspects IS DISTINCT FROM 'only' AND u.queue BETWEEN q.first_name AND q.last_name
          AND u.priority BETWEEN other.min_priority AND other.max_priority
          AND NOT EXISTS (SELECT FROM sqlq_unknown_tasks WHERE process_id = other.id AND task = u.task))
$$;
