-- The view sqlq_left_tasks: the tasks that a worker leaves to others. It has said that it doesn't know them, and another
-- worker, which serves their jobs, has not.
-- Locks: none.
CREATE OR REPLACE SQL SECURITY INVOKER VIEW sqlq_left_tasks AS
SELECT u.process_id, u.task FROM sqlq_unknown_tasks u
WHERE EXISTS (
    SELECT 1 FROM sqlq_serves s JOIN sqlq_processes other ON other.id = s.process_id
    WHERE NOT other.suspects <=> 'only' AND u.queue BETWEEN s.first_name AND s.last_name
      AND u.priority BETWEEN s.min_priority AND s.max_priority
      AND NOT EXISTS (SELECT 1 FROM sqlq_unknown_tasks too WHERE too.process_id = other.id AND too.task = u.task));
