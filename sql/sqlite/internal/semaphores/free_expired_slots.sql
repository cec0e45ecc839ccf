-- sqlq_free_expired_slots(now): frees up to 1,000 expired slots.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_free_expired_slots;
CREATE VIEW sqlq_free_expired_slots (now) AS SELECT NULL WHERE 0;
CREATE TRIGGER sqlq_free_expired_slots_call INSTEAD OF INSERT ON sqlq_free_expired_slots
WHEN EXISTS (SELECT 1 FROM sqlq_slots WHERE expires_at <= NEW.now)
BEGIN
    INSERT INTO sqlq_free_slots SELECT json_group_array(id), json_group_array(DISTINCT gate)
    FROM (SELECT gate, id FROM sqlq_slots WHERE expires_at <= NEW.now ORDER BY expires_at LIMIT 1000);
END;
