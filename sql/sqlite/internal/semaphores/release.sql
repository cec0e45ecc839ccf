-- sqlq_release(job_id): marks the job's concurrency slots as expired. sqlq_sweep then frees them and promotes waiters.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_release;
CREATE VIEW sqlq_release (job_id) AS SELECT NULL WHERE 0;
CREATE TRIGGER sqlq_release_call INSTEAD OF INSERT ON sqlq_release
BEGIN
    UPDATE sqlq_slots SET expires_at = 0 WHERE job_id = NEW.job_id AND substr(gate, 1, 6) = 'limit:';
END;
