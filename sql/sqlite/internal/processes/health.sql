-- The view sqlq_health: each process's health, by its own settings: 'dead' once it has been silent for its alive_threshold,
-- 'late' once it has missed a heartbeat by half an interval, and otherwise 'alive'.
-- Locks: none.
DROP VIEW IF EXISTS sqlq_health;
CREATE VIEW sqlq_health AS
SELECT id, CASE WHEN now - heartbeat_at > alive_threshold THEN 'dead' WHEN now - heartbeat_at > 1.5 * heartbeat_interval THEN 'late'
                ELSE 'alive' END AS health, min_priority, max_priority
FROM sqlq_processes, sqlq_clock;
