-- The view sqlq_serves: each range of queue names and priorities that a worker claims from.
-- The read statements of released drivers use this view, so it keeps its name and its columns.
-- Locks: none.
DROP VIEW IF EXISTS sqlq_serves;
CREATE VIEW sqlq_serves AS
SELECT q.process_id, q.position, q.first_name, q.last_name, p.min_priority, p.max_priority, p.supervisor_id
FROM sqlq_processes p JOIN sqlq_process_queues q ON q.process_id = p.id;
