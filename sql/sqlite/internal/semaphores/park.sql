-- sqlq_park(job_id, gate): makes the job a waiter at a full gate.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_park;
CREATE VIEW sqlq_park (job_id, gate) AS SELECT NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_park_call INSTEAD OF INSERT ON sqlq_park
BEGIN
    UPDATE sqlq_job_rows SET waits_on = NEW.gate, state = iif(NEW.gate GLOB 'rate:*', 'scheduled', 'blocked')
    WHERE id = NEW.job_id;
END;
