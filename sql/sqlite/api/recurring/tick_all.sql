-- sqlq_tick_all(process_id, ticks): does as sqlq_tick for many recurring tasks, all or none.
-- ticks is a JSON array with one object for each task, whose keys are sqlq_tick's other parameters and next_at.
-- next_at says when to look at a stored schedule again, in whole seconds since 1970. It is kept even where the tick is
-- left out or turned down, unless the schedule's text has changed.
-- Replies with a JSON object that has a pair for each tick that was enqueued: name and job_id.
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

-- No cursor has reached these ticks yet, so those that a cursor reaches here were enqueued by this call.
DROP VIEW IF EXISTS sqlq_tick_undone;
CREATE VIEW sqlq_tick_undone (process_id, ticks) AS SELECT NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_tick_undone_call INSTEAD OF INSERT ON sqlq_tick_undone
BEGIN
    INSERT INTO sqlq_tick
    SELECT NEW.process_id, value ->> 'name', value ->> 'tick_at', value ->> 'schedule', value ->> 'task', value ->> 'args',
           value ->> 'options'
    FROM json_each(NEW.ticks);
    UPDATE sqlq_scratch SET reply = (
        SELECT json_group_object(s.name, s.last_job_id)
        FROM json_each(NEW.ticks) CROSS JOIN sqlq_schedules s ON s.name = value ->> 'name' WHERE value ->> 'tick_at' = s.cursor_at);
END;

-- statement: write
INSERT INTO sqlq_tick_all (process_id, ticks) VALUES (:process_id, :ticks);
-- statement: reply
SELECT key AS name, value AS job_id FROM json_each((SELECT value FROM sqlq_reply));
