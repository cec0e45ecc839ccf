-- sqlq_save_step(job_id, kind, name, value, wait, now): stores a step, a sleep or a receive unless its name is taken or the
-- job has reached its limits, and ends a receive whose signal or timeout has come.
-- SQLite: either resets the job's crashes.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_save_step;
CREATE VIEW sqlq_save_step (job_id, kind, name, value, wait, now) AS SELECT NULL, NULL, NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_save_step_call INSTEAD OF INSERT ON sqlq_save_step
BEGIN
    INSERT INTO sqlq_steps (job_id, name, position, kind, state, stored_at, due_at, value)
    SELECT NEW.job_id, NEW.name, steps + 1, NEW.kind, iif(NEW.kind = 'step', 'done', 'waiting'), NEW.now,
           NEW.now + min(max(CASE NEW.kind WHEN 'sleep' THEN coalesce(NEW.wait, 0) WHEN 'receive' THEN NEW.wait END, 0), seconds),
           iif(NEW.kind = 'step', coalesce(NEW.value, 'null'), NULL)
    FROM sqlq_size_limits, sqlq_long_jobs
    WHERE job_id = NEW.job_id AND steps < steps_per_job AND step_bytes + coalesce(length(CAST(NEW.value AS BLOB)), 0) <= step_bytes_per_job
    ON CONFLICT DO NOTHING;
    UPDATE sqlq_long_jobs SET steps = steps + 1, step_bytes = step_bytes + coalesce(length(CAST(NEW.value AS BLOB)), 0)
    WHERE job_id = NEW.job_id AND changes();
    UPDATE sqlq_job_rows SET crashes = 0, lone_crashes = 0 WHERE id = NEW.job_id AND crashes > 0 AND changes();
    INSERT INTO sqlq_end_receive
    SELECT s.job_id, s.name, sent.payload, NEW.now
    FROM sqlq_size_limits, sqlq_steps s CROSS JOIN sqlq_long_jobs l ON l.job_id = s.job_id
    LEFT JOIN sqlq_signals sent ON sent.job_id = s.job_id AND sent.name = s.name
    WHERE NEW.kind = 'receive' AND s.job_id = NEW.job_id AND s.name = NEW.name AND s.kind = 'receive' AND s.state = 'waiting'
      AND coalesce(l.step_bytes + length(CAST(sent.payload AS BLOB)) <= step_bytes_per_job, s.due_at <= NEW.now);
END;

DROP VIEW IF EXISTS sqlq_end_receive;
CREATE VIEW sqlq_end_receive (job_id, name, payload, now) AS SELECT NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_end_receive_call INSTEAD OF INSERT ON sqlq_end_receive
BEGIN
    UPDATE sqlq_steps SET state = iif(NEW.payload IS NULL, 'timed out', 'done'), value = NEW.payload, stored_at = NEW.now
    WHERE job_id = NEW.job_id AND name = NEW.name;
    UPDATE sqlq_long_jobs SET step_bytes = step_bytes + coalesce(length(CAST(NEW.payload AS BLOB)), 0) WHERE job_id = NEW.job_id;
    UPDATE sqlq_job_rows SET crashes = 0, lone_crashes = 0 WHERE id = NEW.job_id AND crashes > 0;
END;
