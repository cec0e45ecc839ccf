-- sqlq_prune(process_id): deregisters, as crashed, the processes whose heartbeats have stopped. The caller's own heartbeats
-- must be unbroken for as long. It also gives up on a release whose supervisors never came.
-- Returns a row for each process: id, kind, hostname, pid, released.
-- Locks: tries each dead process's row, then as sqlq_deregister.
CREATE OR REPLACE FUNCTION sqlq_prune(process_id bigint)
RETURNS TABLE (id bigint, kind text, hostname text, pid integer, released integer)
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    FOR id, kind, hostname, pid IN
        SELECT dead.id, dead.kind, dead.hostname, dead.pid
        FROM sqlq_prunable(process_id) silent
        JOIN sqlq_processes dead ON dead.id = silent.id AND dead.heartbeat_at = silent.heartbeat_at
        ORDER BY dead.id
        FOR UPDATE OF dead SKIP LOCKED
    LOOP
        released := sqlq_deregister(id, true, NULL);
        RETURN NEXT;
    END LOOP;
    IF EXISTS (SELECT FROM sqlq_declarations WHERE awaited_until < sqlq_now()) THEN
        PERFORM sqlq_choose_rules();
    END IF;
END $$;
