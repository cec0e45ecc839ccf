-- sqlq_promote_at_other_gates(job_id, gate): a job that one gate has stopped may have been promoted by another, whose
-- place is then unused. This asks the other to promote again, unless its next 1,000 waiters in that queue have this
-- job's keys. Those would only be stopped too, and the whole backlog would move back and forth between the two gates.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_promote_at_other_gates;
CREATE VIEW sqlq_promote_at_other_gates (job_id, gate) AS SELECT NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_promote_at_other_gates_call INSTEAD OF INSERT ON sqlq_promote_at_other_gates
BEGIN
    INSERT INTO sqlq_slots (gate, expires_at)
    SELECT NEW.gate, 0 FROM sqlq_job_gates j
    WHERE j.id = NEW.job_id AND EXISTS (
        SELECT 1 FROM (
            SELECT signature FROM sqlq_job_gates w WHERE w.waits_on = NEW.gate AND w.queue = j.queue ORDER BY w.priority, w.id LIMIT 1000)
        WHERE signature <> j.signature);
END;
