-- sqlq_list_heartbeats(): each registered process's id, health, min_priority and max_priority. The health is 'alive', 'late'
-- or 'dead'. A dead process stays registered, and keeps its jobs, until it is pruned or released.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_list_heartbeats() RETURNS TABLE (id bigint, health text, min_priority integer, max_priority integer)
LANGUAGE sql SET search_path FROM CURRENT AS $$
    SELECT * FROM sqlq_health()
$$;
