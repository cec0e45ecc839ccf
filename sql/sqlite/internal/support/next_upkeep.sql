-- The view sqlq_next_upkeep: one row with the time at which a slot next expires or a note is due, or else null.
-- Locks: none.
DROP VIEW IF EXISTS sqlq_next_upkeep;
CREATE VIEW sqlq_next_upkeep AS
SELECT min(at) AS next_at FROM (
    SELECT min(expires_at) AS at FROM sqlq_slots WHERE expires_at IS NOT NULL UNION ALL SELECT min(due_at) FROM sqlq_notes);
