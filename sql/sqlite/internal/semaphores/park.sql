-- sqlq_park(job_id, gate): makes the job a waiter at a full gate.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_park;
CREATE VIEW sqlq_park (job_id, gate) AS SELECT NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_park_call INSTEAD OF INSERT ON sqlq_park
BEGIN
    UPDATE sqlq_job_rows
    SET waits_on = NEW.gate, (wait_kind, state) = (
        SELECT wait_kind, iif(wait_kind = 'rate', 'scheduled', 'blocked')
        FROM (SELECT substr(NEW.gate, 1, instr(NEW.gate, ':') - 1) AS wait_kind))
    WHERE id = NEW.job_id;
END;
