-- sqlq_prune(process_id): deregisters, as crashed, the processes whose heartbeats have stopped. The caller's
-- own heartbeats must be unbroken for as long, or an outage would end with every healthy process pruned.
-- Returns a row for each: id, kind, hostname, pid, released.
-- Locks: tries each dead process's row, then as sqlq_deregister.
CREATE OR REPLACE FUNCTION sqlq_prune(process_id bigint)
RETURNS TABLE (id bigint, kind text, hostname text, pid integer, released integer)
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    v_now constant timestamptz := sqlq_now();
BEGIN
    FOR id, kind, hostname, pid IN
        SELECT dead.id, dead.kind, dead.hostname, dead.pid
        FROM sqlq_processes dead, sqlq_processes caller
        WHERE caller.id = process_id AND dead.id <> caller.id
          AND greatest(dead.heartbeat_at, caller.steady_since) < v_now - make_interval(secs => dead.alive_threshold)
          AND caller.heartbeat_at >= v_now - make_interval(secs => caller.heartbeat_interval)
        ORDER BY dead.id
        FOR UPDATE OF dead SKIP LOCKED
    LOOP
        released := sqlq_deregister(id, true, NULL);
        RETURN NEXT;
    END LOOP;
END $$;
