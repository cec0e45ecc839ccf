-- INSERT INTO sqlq_set_override VALUES (kind, name, key, capacity, per, duration): sets a limit, a rate or a throttle at run time, in the caller's
-- transaction. kind is 'limit' or 'rate', with the name of a published task or group and perhaps one of its keys, or 'throttle',
-- with that of a queue. per is a rate's window, by default the one that it has. After duration seconds, what lay under the override
-- returns. A null capacity unsets it. A limit of 0 on a task's name stops that task alone.
-- It takes effect with the next call of sqlq_work, sqlq_dispatch or sqlq_follow_up.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_set_override;
CREATE VIEW sqlq_set_override (kind, name, key, capacity, per, duration) AS SELECT NULL, NULL, NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_set_override_call INSTEAD OF INSERT ON sqlq_set_override
BEGIN
    SELECT CASE
        WHEN (NEW.kind IN ('limit', 'rate', 'throttle') AND length(CAST(NEW.name AS BLOB)) BETWEEN 1 AND name_bytes) IS NOT TRUE
            THEN RAISE(ABORT, 'sqlq: an override needs the kind limit, rate or throttle, and a name of 1 to 255 bytes')
        WHEN typeof(NEW.capacity) NOT IN ('integer', 'null') OR NEW.capacity NOT BETWEEN 0 AND 2147483647
            THEN RAISE(ABORT, 'sqlq: an override''s capacity must be a whole number from 0')
        WHEN NEW.per NOT BETWEEN 0.001 AND seconds OR NEW.duration NOT BETWEEN 0.001 AND seconds
            THEN RAISE(ABORT, 'sqlq: per and duration must be from 0.001 to 1000000000 seconds')
        WHEN (NEW.per IS NOT NULL AND NEW.kind <> 'rate') OR (NEW.key IS NOT NULL AND NEW.kind = 'throttle')
                OR (NEW.capacity IS NULL AND coalesce(NEW.per, NEW.duration) IS NOT NULL)
            THEN RAISE(ABORT, 'sqlq: only a rate has a per, a throttle has no key, and unsetting takes neither per nor duration')
    END FROM sqlq_size_limits;
    INSERT INTO sqlq_refuse_unfinished_copy VALUES (NULL);
    -- A task goes before a group of the same name.
    INSERT INTO sqlq_add_override
    SELECT NEW.kind, name, NEW.key || '', NEW.capacity, NEW.per, NEW.duration, NEW.kind || ':' || name || coalesce('/' || NEW.key, ''), task_gate,
           coalesce(gate, (SELECT g.gate FROM sqlq_task_groups g WHERE g.is_declared AND g.gate = NEW.kind || ':' || NEW.name))
    FROM (SELECT coalesce(max(g.current_name), NEW.name || '') AS name, max(g.task_gate) AS task_gate, max(g.gate) AS gate
          FROM sqlq_task_groups g WHERE g.kind = NEW.kind AND g.name = NEW.name || '');
END;

DROP VIEW IF EXISTS sqlq_add_override;
CREATE VIEW sqlq_add_override (kind, name, key, capacity, per, duration, subject, task_gate, gate) AS SELECT NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_add_override_call INSTEAD OF INSERT ON sqlq_add_override
BEGIN
    SELECT CASE
        -- What has been set can be unset, even if its group or its key is no longer declared.
        WHEN NEW.kind = 'throttle' OR (NEW.capacity IS NULL AND EXISTS (SELECT 1 FROM sqlq_live_overrides WHERE subject = NEW.subject)) THEN NULL
        WHEN NEW.gate IS NULL THEN RAISE(ABORT, 'sqlq: no published task has this name, and no group of this kind')
        WHEN NEW.key IS NOT NULL AND NOT EXISTS (SELECT 1 FROM sqlq_task_groups WHERE gate = NEW.gate AND has_key)
            THEN RAISE(ABORT, 'sqlq: a key is given, but none is declared for this limit or rate')
        WHEN length(CAST(NEW.gate || NEW.key AS BLOB)) - length(NEW.kind) > key_bytes
            THEN RAISE(ABORT, 'sqlq: a group and its key must have at most 512 bytes')
    END FROM sqlq_size_limits;
    INSERT INTO sqlq_overrides (set_at, ends_at, per, capacity, layer, kind, name, override_key, subject, gate)
    SELECT now, now + NEW.duration, NEW.per, NEW.capacity, NEW.duration IS NOT NULL, NEW.kind, NEW.name, NEW.key, NEW.subject,
           CASE WHEN NEW.kind = 'throttle' THEN 'limit:pysqlq.queue/' || NEW.name
                WHEN NEW.kind = 'limit' AND NEW.key IS NULL AND NEW.task_gate IS NOT NULL AND NEW.capacity = 0 THEN NEW.task_gate
                ELSE coalesce(NEW.gate || coalesce('/' || NEW.key, ''), NEW.subject) END
    FROM sqlq_clock;
END;

-- statement: write
INSERT INTO sqlq_set_override (kind, name, key, capacity, per, duration) VALUES (:kind, :name, :key, :capacity, :per, :duration);
