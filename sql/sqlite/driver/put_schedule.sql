-- sqlq_put_schedule(name, schedule, task, args, options, catch_up, stored): adds or replaces a recurring task.
-- A new schedule, or a changed one, starts from now. A stored one must name a published task.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_put_schedule;
CREATE VIEW sqlq_put_schedule (name, schedule, task, args, options, catch_up, stored) AS SELECT NULL, NULL, NULL, NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_put_schedule_call INSTEAD OF INSERT ON sqlq_put_schedule
BEGIN
    SELECT CASE
        WHEN (length(CAST(NEW.name AS BLOB)) BETWEEN 1 AND (SELECT name_bytes FROM sqlq_size_limits)
              AND length(CAST(NEW.schedule AS BLOB)) BETWEEN 1 AND (SELECT name_bytes FROM sqlq_size_limits)) IS NOT TRUE
            THEN RAISE(ABORT, 'sqlq: a recurring task needs a name and a schedule, each text of 1 to 255 bytes')
        WHEN NEW.catch_up < 0 OR typeof(NEW.catch_up) = 'text'
            THEN RAISE(ABORT, 'sqlq: catch_up must be null, or zero or more seconds')
        WHEN NEW.stored AND NOT EXISTS (SELECT 1 FROM sqlq_tasks WHERE name = NEW.task)
            THEN RAISE(ABORT, 'sqlq: a stored schedule must name a task that supervise or migrate has published')
        WHEN EXISTS (SELECT 1 FROM sqlq_schedules WHERE name = NEW.name AND stored <> NEW.stored)
             AND (NOT NEW.stored OR NEW.name IN (SELECT value FROM sqlq_processes p, json_each(p.schedules)))
            THEN RAISE(ABORT, 'sqlq: a configured schedule and a stored one cannot share a name')
    END;
    INSERT INTO sqlq_check_json SELECT NEW.args, 'arguments', args_bytes, args_depth FROM sqlq_size_limits;
    INSERT INTO sqlq_check_options VALUES (NEW.options);
    SELECT RAISE(ABORT, 'sqlq: a recurring task takes neither "wait" nor "run_at"')
    WHERE coalesce(NEW.options ->> 'wait', NEW.options ->> 'run_at') IS NOT NULL;
    SELECT RAISE(ABORT, 'sqlq: a recurring task takes neither "after" nor "batch"')
    WHERE coalesce(NEW.options ->> 'after', NEW.options ->> 'batch') IS NOT NULL;
    SELECT RAISE(ABORT, 'sqlq: a recurring task takes "expires_in", and not "expires_at"') WHERE NEW.options ->> 'expires_at' IS NOT NULL;
    INSERT INTO sqlq_schedules (name, stored, schedule, task, args, options, catch_up, cursor_at)
    VALUES (NEW.name, NEW.stored, NEW.schedule, NEW.task, NEW.args, NEW.options, NEW.catch_up, (SELECT now FROM sqlq_clock))
    ON CONFLICT (name) DO UPDATE
    SET stored = NEW.stored, schedule = NEW.schedule, task = NEW.task, args = NEW.args, options = NEW.options,
        catch_up = NEW.catch_up, next_at = 0,
        cursor_at = iif(schedule = NEW.schedule AND stored = NEW.stored, cursor_at, max(cursor_at, excluded.cursor_at));
END;

-- statement: write
INSERT INTO sqlq_put_schedule (name, schedule, task, args, options, catch_up, stored)
VALUES (:name, :schedule, :task, :args, :options, :catch_up, :stored);
