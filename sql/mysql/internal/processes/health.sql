-- The view sqlq_health: each process's health, by its own settings: 'dead' once it has been silent for its alive_threshold,
-- 'late' once it has missed a heartbeat by half an interval, and otherwise 'alive'.
-- Locks: none.
CREATE OR REPLACE ALGORITHM = MERGE SQL SECURITY INVOKER VIEW sqlq_health AS
SELECT id, CASE WHEN TIMESTAMPDIFF(MICROSECOND, heartbeat_at, UTC_TIMESTAMP(6)) / 1e6 > alive_threshold THEN 'dead'
                WHEN TIMESTAMPDIFF(MICROSECOND, heartbeat_at, UTC_TIMESTAMP(6)) / 1e6 > 1.5 * heartbeat_interval THEN 'late'
                ELSE 'alive' END AS health, min_priority, max_priority
FROM sqlq_processes;
