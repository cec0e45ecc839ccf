-- sqlq_list_processes(): the registered processes, oldest first. queues is a JSON array;
-- silent_for is the seconds since the last heartbeat, and is_draining says that sqlq_drain has reached it.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_list_processes()
RETURNS TABLE (
    id bigint, kind text, hostname text, pid integer, pid_scope text, supervisor_id bigint, threads integer,
    queues text, claimed bigint, silent_for double precision, is_draining boolean)
LANGUAGE sql SET search_path FROM CURRENT AS $$
    SELECT p.id, p.kind, p.hostname, p.pid, p.pid_scope, p.supervisor_id, p.threads,
           to_json(ARRAY(SELECT pattern FROM sqlq_process_queues q WHERE q.process_id = p.id ORDER BY position))::text,
           (SELECT count(*) FROM sqlq_job_rows j WHERE j.state = 'claimed' AND j.process_id = p.id),
           date_part('epoch', sqlq_now() - p.heartbeat_at), p.is_draining
    FROM sqlq_processes p ORDER BY p.started_at, p.id
$$;
