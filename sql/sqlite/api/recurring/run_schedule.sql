-- sqlq_run_schedule(name, task, args, options): enqueues a recurring task once, now, and records that as its last run. Its
-- ticks stay as they are. With a null task it uses the definition that the database has. A name that is new gets a row with
-- an empty schedule, so that its ticks still start from when a scheduler first puts it.
-- Returns one row: job_id, which is null if there is no definition.
-- SQLite: replies with that id.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_run_schedule;
CREATE VIEW sqlq_run_schedule (name, task, args, options) AS SELECT NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_run_schedule_call INSTEAD OF INSERT ON sqlq_run_schedule
BEGIN
    INSERT INTO sqlq_schedules (name, stored, schedule, task, cursor_at)
    SELECT NEW.name, 0, '', NEW.task, now FROM sqlq_clock WHERE NEW.task IS NOT NULL ON CONFLICT DO NOTHING;
    UPDATE sqlq_scratch SET reply = NULL;
    INSERT INTO sqlq_enqueue
    SELECT NEW.task, NEW.args, NEW.options WHERE NEW.task IS NOT NULL
    UNION ALL SELECT task, args, options FROM sqlq_schedules WHERE NEW.task IS NULL AND name = NEW.name AND schedule <> '';
    UPDATE sqlq_schedules SET last_run_at = now, last_job_id = reply FROM sqlq_scratch, sqlq_clock WHERE name = NEW.name AND reply;
END;

-- statement: write
INSERT INTO sqlq_run_schedule (name, task, args, options) VALUES (:name, :task, :args, :options);
-- statement: reply
SELECT value AS job_id FROM sqlq_reply;
