-- sqlq_store_step(job_id, kind, name, state, value, wait, now): stores a step or a wait unless its name is
-- taken or the job has reached its limits. A wait that is already there takes the entry's signals, jobs or state, since the job's
-- code may have changed. A wait for signals then ends if one of them or its timeout has come.
-- SQLite: a new step, or the end of a wait, resets the job's crashes.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_store_step;
CREATE VIEW sqlq_store_step (job_id, kind, name, state, value, wait, now) AS SELECT NULL, NULL, NULL, NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_store_step_call INSTEAD OF INSERT ON sqlq_store_step
BEGIN
    INSERT INTO sqlq_steps (job_id, name, position, kind, state, stored_at, due_at, value)
    SELECT NEW.job_id, NEW.name, steps + 1, NEW.kind, state, NEW.now,
           iif(state = 'waiting', NEW.now + min(max(iif(NEW.kind = 'sleep', coalesce(NEW.wait, 0), NEW.wait), 0), seconds), NULL), value
    FROM (SELECT coalesce(NEW.state, iif(NEW.kind = 'step', 'done', 'waiting')) AS state,
                 iif(NEW.kind IN ('sleep', 'receive'), NULL, coalesce(NEW.value, 'null')) AS value), sqlq_size_limits, sqlq_long_jobs
    WHERE job_id = NEW.job_id AND steps < steps_per_job AND step_bytes + coalesce(length(CAST(value AS BLOB)), 0) <= step_bytes_per_job
    ON CONFLICT DO NOTHING;
    UPDATE sqlq_long_jobs
    SET steps = steps + 1, step_bytes = step_bytes + iif(NEW.kind IN ('sleep', 'receive'), 0, length(CAST(coalesce(NEW.value, 'null') AS BLOB)))
    WHERE job_id = NEW.job_id AND changes();
    UPDATE sqlq_job_rows SET crashes = 0, lone_crashes = 0 WHERE id = NEW.job_id AND crashes > 0 AND changes();
    INSERT INTO sqlq_review_wait
    SELECT job_id, kind, name, NEW.state, NEW.value, NEW.now FROM sqlq_steps
    WHERE NEW.kind NOT IN ('step', 'sleep') AND job_id = NEW.job_id AND name = NEW.name AND kind = NEW.kind AND state = 'waiting';
END;

DROP VIEW IF EXISTS sqlq_review_wait;
CREATE VIEW sqlq_review_wait (job_id, kind, name, state, value, now) AS SELECT NULL, NULL, NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_review_wait_call INSTEAD OF INSERT ON sqlq_review_wait
BEGIN
    INSERT INTO sqlq_add_joins SELECT NEW.job_id, NEW.value, 0 WHERE NEW.kind = 'join' AND NEW.state IS NULL;
    INSERT INTO sqlq_change_step
    SELECT job_id, name, coalesce(NEW.state, state), coalesce(NEW.value, 'null'), NEW.now FROM sqlq_steps
    WHERE NEW.kind <> 'receive' AND job_id = NEW.job_id AND name = NEW.name AND (NEW.state IS NOT NULL OR value <> NEW.value);
    INSERT INTO sqlq_change_step
    SELECT job_id, name, iif(received IS NULL, 'timed out', 'done'), received, NEW.now FROM sqlq_received
    WHERE job_id = NEW.job_id AND name = NEW.name AND (received IS NOT NULL OR due_at <= NEW.now);
END;

DROP VIEW IF EXISTS sqlq_change_step;
CREATE VIEW sqlq_change_step (job_id, name, state, value, now) AS SELECT NULL, NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_change_step_call INSTEAD OF INSERT ON sqlq_change_step
BEGIN
    UPDATE sqlq_long_jobs SET step_bytes = step_bytes + growth
    FROM sqlq_size_limits, (SELECT coalesce(length(CAST(NEW.value AS BLOB)), 0) - coalesce(length(CAST(value AS BLOB)), 0) AS growth
                            FROM sqlq_steps WHERE job_id = NEW.job_id AND name = NEW.name)
    WHERE job_id = NEW.job_id AND step_bytes + growth <= step_bytes_per_job;
    UPDATE sqlq_steps SET state = NEW.state, value = NEW.value, stored_at = NEW.now WHERE job_id = NEW.job_id AND name = NEW.name AND changes();
    UPDATE sqlq_job_rows SET crashes = 0, lone_crashes = 0 WHERE id = NEW.job_id AND crashes > 0 AND NEW.state <> 'waiting' AND changes();
END;
