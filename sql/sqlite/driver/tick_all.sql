-- sqlq_tick_all(process_id, ticks): enqueues one tick each of many recurring tasks, and notes that it is done, all or none.
-- ticks is a JSON array with one object for each task, whose keys are name, tick_at, schedule, task, args, options and next_at.
-- A scheduler passes its own configured definition, since two releases overlap in a deploy. For a stored schedule it passes no task.
-- A tick is turned down if it is done, not yet due, or later than catch_up allows.
-- next_at says when to look at a stored schedule again, in whole seconds since 1970. It is kept even where the tick is
-- left out or turned down, unless the schedule's text has changed.
-- Returns a row for each tick that was enqueued: name and job_id.
-- SQLite: replies with a JSON object of those pairs.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_tick_all;
CREATE VIEW sqlq_tick_all (process_id, ticks) AS SELECT NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_tick_all_call INSTEAD OF INSERT ON sqlq_tick_all
BEGIN
    SELECT iif(count(value ->> 'name') <> count(DISTINCT value ->> 'name'),
               RAISE(ABORT, 'sqlq: give each recurring task at most once in a call'), NULL)
    FROM json_each(NEW.ticks);
    INSERT INTO sqlq_set_next_at
    SELECT value ->> 'name', value ->> 'schedule', value ->> 'next_at' FROM json_each(NEW.ticks)
    WHERE EXISTS (SELECT 1 FROM sqlq_processes WHERE id = NEW.process_id);
    INSERT INTO sqlq_tick_undone
    SELECT NEW.process_id, json_group_array(json(value))
    FROM json_each(NEW.ticks) CROSS JOIN sqlq_schedules s ON s.name = value ->> 'name' WHERE value ->> 'tick_at' > s.cursor_at;
END;

-- As one UPDATE with a join, this would read every schedule.
DROP VIEW IF EXISTS sqlq_set_next_at;
CREATE VIEW sqlq_set_next_at (name, schedule, next_at) AS SELECT NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_set_next_at_call INSTEAD OF INSERT ON sqlq_set_next_at
BEGIN
    UPDATE sqlq_schedules SET next_at = NEW.next_at
    WHERE name = NEW.name AND stored AND schedule = NEW.schedule AND next_at <> NEW.next_at;
END;

-- None of these ticks is done yet, so those that are done afterwards were enqueued by this call.
DROP VIEW IF EXISTS sqlq_tick_undone;
CREATE VIEW sqlq_tick_undone (process_id, ticks) AS SELECT NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_tick_undone_call INSTEAD OF INSERT ON sqlq_tick_undone
BEGIN
    INSERT INTO sqlq_tick_one
    SELECT NEW.process_id, value ->> 'name', value ->> 'tick_at', value ->> 'schedule', value ->> 'task', value ->> 'args',
           value ->> 'options'
    FROM json_each(NEW.ticks);
    UPDATE sqlq_scratch SET reply = (
        SELECT json_group_object(s.name, s.last_job_id)
        FROM json_each(NEW.ticks) CROSS JOIN sqlq_schedules s ON s.name = value ->> 'name' WHERE value ->> 'tick_at' = s.cursor_at);
END;

-- Enqueues one tick, unless it is turned down.
DROP VIEW IF EXISTS sqlq_tick_one;
CREATE VIEW sqlq_tick_one (process_id, name, tick_at, schedule, task, args, options) AS SELECT NULL, NULL, NULL, NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_tick_one_call INSTEAD OF INSERT ON sqlq_tick_one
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
INSERT INTO sqlq_tick_all (process_id, ticks) VALUES (:process_id, :ticks);
-- statement: reply
SELECT key AS name, value AS job_id FROM json_each((SELECT value FROM sqlq_reply));
