-- list_processes(): the registered processes, oldest first. queues is a JSON array;
-- silent_for is the seconds since the last heartbeat, and is_draining says that sqlq_drain has reached it.
-- Locks: none.

-- statement: read
SELECT p.id, p.kind, p.hostname, p.pid, p.pid_scope, p.supervisor_id, p.threads,
       (SELECT json_group_array(pattern) FROM sqlq_process_queues q WHERE q.process_id = p.id) AS queues,
       (SELECT count(*) FROM sqlq_job_rows j WHERE j.process_id = p.id) AS claimed,
       now - p.heartbeat_at AS silent_for, p.is_draining
FROM sqlq_processes p, sqlq_clock ORDER BY p.started_at, p.id;
