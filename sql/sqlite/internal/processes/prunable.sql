-- The view sqlq_prunable: the processes whose heartbeats have stopped, as a caller may judge. The caller's own heartbeats
-- must be unbroken for as long, or an outage would end with every healthy process pruned.
-- Locks: none.
DROP VIEW IF EXISTS sqlq_prunable;
CREATE VIEW sqlq_prunable AS
SELECT caller.id AS caller_id, dead.id, dead.kind, dead.hostname, dead.pid
FROM sqlq_processes dead, sqlq_processes caller, sqlq_clock
WHERE dead.id <> caller.id AND max(dead.heartbeat_at, caller.steady_since) < now - dead.alive_threshold
  AND caller.heartbeat_at >= now - caller.heartbeat_interval;
