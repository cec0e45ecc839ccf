-- sqlq_free_slots(slot_ids, gates): removes slots, and promotes the waiters at their gates.
-- SQLite: both parameters are JSON arrays.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_free_slots;
CREATE VIEW sqlq_free_slots (slot_ids, gates) AS SELECT NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_free_slots_call INSTEAD OF INSERT ON sqlq_free_slots
BEGIN
    DELETE FROM sqlq_slots WHERE id IN (SELECT value FROM json_each(NEW.slot_ids));
    INSERT INTO sqlq_promote_waiters
    SELECT value, 0, (SELECT 2 + 1000 / json_array_length(NEW.gates)) FROM json_each(NEW.gates)
    WHERE EXISTS (SELECT 1 FROM sqlq_job_rows WHERE waits_on = value);
END;
