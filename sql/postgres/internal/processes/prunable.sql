-- sqlq_prunable(process_id): the processes whose heartbeats have stopped, as a caller may judge. The caller's own
-- heartbeats must be unbroken for as long, or an outage would end with every healthy process pruned.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_prunable(p_process_id bigint) RETURNS TABLE (id bigint, heartbeat_at timestamptz)
LANGUAGE sql AS $$
    SELECT dead.id, dead.heartbeat_at FROM sqlq_processes dead, sqlq_processes caller
    WHERE caller.id = p_process_id AND dead.id <> caller.id
      AND greatest(dead.heartbeat_at, caller.steady_since, (SELECT called_at FROM sqlq_calls WHERE dead.has_calls AND process_id = dead.id ORDER BY seq DESC LIMIT 1))
          < sqlq_now() - make_interval(secs => dead.alive_threshold)
      AND caller.heartbeat_at >= sqlq_now() - make_interval(secs => caller.heartbeat_interval)
$$;
