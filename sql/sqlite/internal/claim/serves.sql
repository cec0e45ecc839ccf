-- The view sqlq_serves: which queues and priorities a worker claims from.
-- SQLite: there is a row for each range of names.
-- Locks: none.
DROP VIEW IF EXISTS sqlq_serves;
CREATE VIEW sqlq_serves AS
SELECT q.process_id, q.position, q.first_name, q.last_name, p.min_priority, p.max_priority, p.supervisor_id
FROM sqlq_processes p JOIN sqlq_process_queues q ON q.process_id = p.id;
