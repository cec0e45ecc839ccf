-- sqlq_withdraw(job_ids): prepares jobs for cancelling or discarding. It has their gates promote again, since one of them
-- may have been next in line.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_withdraw;
CREATE VIEW sqlq_withdraw (job_ids) AS SELECT NULL WHERE 0;
CREATE TRIGGER sqlq_withdraw_call INSTEAD OF INSERT ON sqlq_withdraw
BEGIN
    INSERT INTO sqlq_slots (gate, expires_at)
    SELECT DISTINCT g.gate, 0 FROM json_each(NEW.job_ids) given CROSS JOIN sqlq_job_gates g ON g.id = given.value
    WHERE g.gate IS NOT NULL AND (g.state = 'ready' OR g.waits_on IS NOT NULL);
END;
