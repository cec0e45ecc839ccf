-- sqlq_health(): each process's health, by its own settings: 'dead' once it has been silent for its alive_threshold,
-- 'late' once it has missed a heartbeat by half an interval, and otherwise 'alive'.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_health() RETURNS TABLE (id bigint, health text, min_priority integer, max_priority integer)
LANGUAGE sql AS $$
    SELECT id, CASE WHEN silent_for > alive_threshold THEN 'dead' WHEN silent_for > 1.5 * heartbeat_interval THEN 'late' ELSE 'alive' END,
           min_priority, max_priority
    FROM sqlq_processes, date_part('epoch', sqlq_now() - heartbeat_at) silent_for
$$;
