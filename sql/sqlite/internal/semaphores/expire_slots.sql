-- sqlq_expire_slots(job_id): marks the job's concurrency slots as expired.
-- sqlq_free_expired_slots then frees them and promotes waiters.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_expire_slots;
CREATE VIEW sqlq_expire_slots (job_id) AS SELECT NULL WHERE 0;
CREATE TRIGGER sqlq_expire_slots_call INSTEAD OF INSERT ON sqlq_expire_slots
BEGIN
    UPDATE sqlq_slots SET expires_at = 0 WHERE job_id = NEW.job_id AND substr(gate, 1, 6) = 'limit:';
END;
