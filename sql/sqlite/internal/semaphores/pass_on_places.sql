-- sqlq_pass_on_places(job_ids): these jobs did not start, and any of them may have been promoted by a gate whose
-- place is now unused. This asks their gates to promote again, but not the one that a job now waits at, nor one whose
-- next 1,000 waiters in that queue have that job's keys. Those would only be stopped too, and the whole backlog would
-- move back and forth between the two gates.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_pass_on_places;
CREATE VIEW sqlq_pass_on_places (job_ids) AS SELECT NULL WHERE 0;
CREATE TRIGGER sqlq_pass_on_places_call INSTEAD OF INSERT ON sqlq_pass_on_places
BEGIN
    INSERT INTO sqlq_slots (gate, expires_at)
    SELECT DISTINCT line.gate, 0 FROM (
        SELECT g.gate, g.queue, min(g.signature) AS signature
        FROM json_each(NEW.job_ids) given CROSS JOIN sqlq_job_gates g ON g.id = given.value
        WHERE g.gate <> g.waits_on GROUP BY g.gate, g.queue) line
    WHERE EXISTS (
        SELECT 1 FROM (SELECT w.signature FROM sqlq_job_rules w WHERE w.waits_on = line.gate AND w.queue = line.queue
                       ORDER BY w.priority, w.fair_key, w.id LIMIT 1000)
        WHERE signature <> line.signature);
END;
