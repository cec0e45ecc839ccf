-- sqlq_heartbeat(process_ids): marks the processes in a JSON array as alive. Returns a row (id) for each one that is still
-- registered; the others were pruned and must stop.
-- Locks: tries each process's row. A locked one is inside sqlq_work, which marks it alive too.
CREATE OR REPLACE FUNCTION sqlq_heartbeat(process_ids jsonb) RETURNS TABLE (id bigint)
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    v_now constant timestamptz := sqlq_now();
    v_ids constant bigint[] := sqlq_read_ids(process_ids);
BEGIN
    UPDATE sqlq_processes p
    SET steady_since = CASE
            WHEN v_now > p.heartbeat_at + make_interval(secs => (p.heartbeat_interval + p.alive_threshold) / 2)
            THEN v_now ELSE p.steady_since END,
        heartbeat_at = v_now
    WHERE p.id IN (SELECT free.id FROM sqlq_processes free WHERE free.id = ANY (v_ids) FOR UPDATE SKIP LOCKED);
    RETURN QUERY SELECT p.id FROM sqlq_processes p WHERE p.id = ANY (v_ids);
END $$;
