-- The view sqlq_serves: which queues and priorities a worker claims from.
-- MySQL: there is a row for each range of names.
-- Locks: none.
CREATE OR REPLACE ALGORITHM = MERGE SQL SECURITY INVOKER VIEW sqlq_serves AS
SELECT q.process_id, q.position, q.first_name, q.last_name, p.min_priority, p.max_priority, p.supervisor_id
FROM sqlq_processes p JOIN sqlq_process_queues q ON q.process_id = p.id;
