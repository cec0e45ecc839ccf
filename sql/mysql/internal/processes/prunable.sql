-- The view sqlq_prunable: the processes whose heartbeats have stopped, as a caller may judge. The caller's own heartbeats
-- must be unbroken for as long, or an outage would end with every healthy process pruned.
-- Locks: none.
CREATE OR REPLACE ALGORITHM = MERGE SQL SECURITY INVOKER VIEW sqlq_prunable AS
SELECT caller.id AS caller_id, dead.id, dead.heartbeat_at FROM sqlq_processes dead, sqlq_processes caller
WHERE dead.id <> caller.id
  AND TIMESTAMPDIFF(MICROSECOND, GREATEST(dead.heartbeat_at, caller.steady_since), UTC_TIMESTAMP(6)) / 1e6 > dead.alive_threshold
  AND TIMESTAMPDIFF(MICROSECOND, caller.heartbeat_at, UTC_TIMESTAMP(6)) / 1e6 <= caller.heartbeat_interval;
