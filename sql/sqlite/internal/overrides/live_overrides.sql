-- The view sqlq_live_overrides: the overrides that have not ended, been unset or been replaced. A later row replaces
-- one of its own layer that has its gate, or that was set under the same name. A stop replaces no limit, and a pause only one that it outlasts.
-- A row that lifts a task's stop leaves what was set for its group under other names.
-- Locks: none.
DROP VIEW IF EXISTS sqlq_live_overrides;
CREATE VIEW sqlq_live_overrides AS
SELECT o.* FROM sqlq_overrides o
WHERE o.capacity IS NOT NULL AND (o.ends_at <= (SELECT now FROM sqlq_clock)) IS NOT TRUE
  AND NOT EXISTS (SELECT 1 FROM sqlq_overrides n WHERE n.gate = o.gate AND n.id > o.id
                    AND CASE WHEN n.capacity IS NOT NULL THEN n.layer = o.layer AND (o.layer < 2 OR n.ends_at >= o.ends_at) ELSE NOT EXISTS (
                        SELECT 1 FROM sqlq_overrides stop WHERE stop.subject = n.subject AND stop.id < n.id AND stop.gate <> n.gate
                          AND stop.capacity = 0 AND (stop.ends_at <= n.set_at) IS NOT TRUE) END)
  AND NOT EXISTS (SELECT 1 FROM sqlq_overrides n WHERE n.subject = o.subject AND n.id > o.id
                    AND (n.capacity IS NULL OR (n.layer = o.layer AND o.layer < 2 AND n.capacity > 0)));
