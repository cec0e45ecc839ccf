-- sqlq_free_expired_slots(now): frees up to 1,000 expired slots and promotes the waiters at their gates.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_free_expired_slots;
CREATE VIEW sqlq_free_expired_slots (now) AS SELECT NULL WHERE 0;
CREATE TRIGGER sqlq_free_expired_slots_call INSTEAD OF INSERT ON sqlq_free_expired_slots
WHEN EXISTS (SELECT 1 FROM sqlq_slots WHERE expires_at <= NEW.now)
BEGIN
    INSERT INTO sqlq_free_slots_at_gate
    SELECT gate, json_group_array(id)
    FROM (SELECT gate, id FROM sqlq_slots WHERE expires_at <= NEW.now ORDER BY expires_at LIMIT 1000)
    GROUP BY gate;
END;

DROP VIEW IF EXISTS sqlq_free_slots_at_gate;
CREATE VIEW sqlq_free_slots_at_gate (gate, slot_ids) AS SELECT NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_free_slots_at_gate_call INSTEAD OF INSERT ON sqlq_free_slots_at_gate
BEGIN
    DELETE FROM sqlq_slots WHERE id IN (SELECT value FROM json_each(NEW.slot_ids));
    INSERT INTO sqlq_promote VALUES (NEW.gate, 0);
END;
