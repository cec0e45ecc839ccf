-- sqlq_settle_steps(settlements, now): the part of sqlq_settle_claims for jobs with steps. One that must wait is
-- scheduled for the end of its sleep, or blocked until its signal or its timeout. One that erred gets its expiry back.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_settle_steps;
CREATE VIEW sqlq_settle_steps (settlements, now) AS SELECT NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_settle_steps_call INSTEAD OF INSERT ON sqlq_settle_steps
WHEN EXISTS (SELECT 1 FROM sqlq_long_jobs)
BEGIN
    UPDATE sqlq_job_rows
    SET state = iif(w.kind = 'sleep', 'scheduled', 'blocked'), wait_kind = iif(w.kind = 'sleep', 'sleep', 'signal'),
        waits_on = iif(w.kind = 'sleep', 'sleep:', 'signal:') || w.name, due_at = w.ends_at, run_at = coalesce(w.ends_at, run_at)
    FROM (SELECT s.job_id, s.name, s.kind, s.due_at AS ends_at
          FROM json_each(NEW.settlements) o CROSS JOIN sqlq_steps s ON s.job_id = o.value ->> 'id' AND s.name = o.value ->> 'name'
          WHERE o.value ->> 'fate' = 'waiting' AND s.state = 'waiting' AND (s.due_at <= NEW.now) IS NOT TRUE
            AND (s.kind = 'sleep' OR NOT EXISTS (SELECT 1 FROM sqlq_signals WHERE job_id = s.job_id AND name = s.name)) LIMIT -1) w
    WHERE id = w.job_id;
    UPDATE sqlq_job_rows SET expires_at = (SELECT expires_at FROM sqlq_long_jobs WHERE job_id = id) WHERE id IN (
        SELECT l.job_id FROM json_each(NEW.settlements) o CROSS JOIN sqlq_long_jobs l ON l.job_id = o.value ->> 'id'
        WHERE l.expires_at IS NOT NULL AND o.value ->> 'fate' IN ('retry', 'failed', 'no rerun', 'culprit'));
END;
