-- list_heartbeats(): each registered process's id, health, min_priority and max_priority. The health is 'alive', 'late'
-- or 'dead'. A dead process stays registered, and keeps its jobs, until it is pruned or released.
-- Locks: none.

-- statement: read
SELECT id, health, min_priority, max_priority FROM sqlq_health;
