-- sqlq_tick(process_id, name, tick_at, schedule, task, args, options): enqueues one tick of a recurring task and
-- advances its cursor, together or not at all. A scheduler passes its own configured definition, since two releases
-- overlap in a deploy; for a stored schedule it passes a null task.
-- Replies with the job's id, or null if the tick is done, not yet due, or later than catch_up allows.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_tick;
CREATE VIEW sqlq_tick (process_id, name, tick_at, schedule, task, args, options) AS SELECT NULL, NULL, NULL, NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_tick_call INSTEAD OF INSERT ON sqlq_tick
BEGIN
    UPDATE sqlq_schedules
    SET cursor_at = NEW.tick_at, last_run_at = NEW.tick_at, schedule = NEW.schedule, task = coalesce(NEW.task, task),
        args = iif(stored, args, NEW.args), options = iif(stored, options, NEW.options)
    FROM sqlq_processes p, sqlq_clock c
    WHERE name = NEW.name AND p.id = NEW.process_id AND NEW.tick_at > cursor_at AND NEW.tick_at <= c.now
      AND iif(stored, NEW.task IS NULL AND schedule = NEW.schedule, NEW.task IS NOT NULL)
      -- A tick is missed, rather than merely late, if it precedes the scheduler or is a minute old.
      AND (catch_up IS NULL OR c.now - NEW.tick_at <= max(catch_up, iif(NEW.tick_at >= p.started_at, 60, 0)));
    UPDATE sqlq_scratch SET reply = nullif(changes(), 0);
    INSERT INTO sqlq_enqueue
    SELECT task, args, json_set(iif(json_type(options) = 'object', options, '{}'), '$.run_at',
                                strftime('%Y-%m-%dT%H:%M:%SZ', NEW.tick_at, 'unixepoch'))
    FROM sqlq_schedules, sqlq_scratch WHERE name = NEW.name AND reply;
    UPDATE sqlq_schedules SET last_job_id = reply FROM sqlq_scratch WHERE name = NEW.name AND reply;
END;

-- statement: write
INSERT INTO sqlq_tick (process_id, name, tick_at, schedule, task, args, options)
VALUES (:process_id, :name, :tick_at, :schedule, :task, :args, :options);
-- statement: reply
SELECT value AS job_id FROM sqlq_reply;
