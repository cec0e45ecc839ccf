-- sqlq_settle_steps(settlements, now): the part of sqlq_settle_claims for jobs with steps. One that must wait is
-- scheduled for the end of its sleep, or blocked until its signal, its join or its timeout. One that erred gets its expiry back.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_settle_steps;
CREATE VIEW sqlq_settle_steps (settlements, now) AS SELECT NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_settle_steps_call INSTEAD OF INSERT ON sqlq_settle_steps
WHEN EXISTS (SELECT 1 FROM sqlq_long_jobs)
BEGIN
    INSERT INTO sqlq_park_at_step
    SELECT s.job_id, s.name, s.kind, s.due_at
    FROM json_each(NEW.settlements) o CROSS JOIN sqlq_steps s ON s.job_id = o.value ->> 'id' AND s.name = o.value ->> 'name'
    WHERE o.value ->> 'fate' = 'waiting' AND s.state = 'waiting' AND (s.due_at <= NEW.now) IS NOT TRUE
      AND (SELECT received FROM sqlq_received r WHERE r.job_id = s.job_id AND r.name = s.name) IS NULL;
    UPDATE sqlq_job_rows SET expires_at = (SELECT expires_at FROM sqlq_long_jobs WHERE job_id = id) WHERE id IN (
        SELECT l.job_id FROM json_each(NEW.settlements) o CROSS JOIN sqlq_long_jobs l ON l.job_id = o.value ->> 'id'
        WHERE l.expires_at IS NOT NULL AND o.value ->> 'fate' IN ('retry', 'failed', 'no rerun', 'culprit'));
END;

DROP VIEW IF EXISTS sqlq_park_at_step;
CREATE VIEW sqlq_park_at_step (job_id, name, kind, due_at) AS SELECT NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_park_at_step_call INSTEAD OF INSERT ON sqlq_park_at_step
BEGIN
    UPDATE sqlq_job_rows
    SET state = iif(NEW.kind = 'sleep', 'scheduled', 'blocked'), wait_kind = iif(NEW.kind IN ('sleep', 'join'), NEW.kind, 'signal'),
        waits_on = CASE NEW.kind WHEN 'join' THEN 'after' WHEN 'sleep' THEN 'sleep:' || NEW.name ELSE 'signal:' || NEW.name END,
        due_at = NEW.due_at, run_at = coalesce(NEW.due_at, run_at)
    WHERE id = NEW.job_id;
    UPDATE sqlq_long_jobs SET awaited_join = NEW.name WHERE NEW.kind = 'join' AND job_id = NEW.job_id;
    INSERT INTO sqlq_notes (kind, subject_id) SELECT 'dependent', NEW.job_id WHERE NEW.kind = 'join';
END;
