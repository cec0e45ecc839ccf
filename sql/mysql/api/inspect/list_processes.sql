-- CALL sqlq_list_processes(): the registered processes, oldest first. queues is a JSON array;
-- silent_for is the seconds since the last heartbeat, and is_draining says that sqlq_drain has reached it.
-- Locks: none.
DROP PROCEDURE IF EXISTS sqlq_list_processes;
CREATE PROCEDURE sqlq_list_processes()
SQL SECURITY INVOKER BEGIN
    CALL sqlq_allow_long_lists();
    SELECT p.id, p.kind, p.hostname, p.pid, p.pid_scope, p.supervisor_id, p.threads,
           (SELECT CONCAT('[', COALESCE(GROUP_CONCAT(JSON_QUOTE(CONVERT(q.pattern USING utf8mb4)) ORDER BY q.position), ''), ']')
            FROM sqlq_process_queues q WHERE q.process_id = p.id) AS queues,
           COALESCE(held.jobs, 0) AS claimed,
           TIMESTAMPDIFF(MICROSECOND, p.heartbeat_at, UTC_TIMESTAMP(6)) / 1e6 AS silent_for, p.is_draining
    FROM sqlq_processes p
    LEFT JOIN (SELECT process_id, COUNT(*) AS jobs FROM sqlq_job_rows FORCE INDEX (to_serve)
               WHERE state = 'claimed' GROUP BY process_id) held ON held.process_id = p.id
    ORDER BY p.started_at, p.id;
END;
