-- sqlq_register(process_id, details): records a process under an id of its own choosing. Safe to repeat.
-- details: kind, hostname, pid, pid_scope, supervisor_id, threads, queues, min_priority, max_priority,
-- heartbeat_interval, alive_threshold, schedules, fingerprint, suspects, transactional, workflows; all optional.
-- Kind 'inline' is a worker inside a test's transaction. fingerprint names the published release that the process
-- carries. suspects is 'only' for a spare, and 'never' for a worker that leaves suspects to spares.
-- transactional is an array of the tasks whose jobs may call sqlq_complete.
-- workflows is true if the worker can replay stored errors, joins and receive_any. No other is given a job that has one.
-- The child of a supervisor that is draining starts out drained.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_register;
CREATE VIEW sqlq_register (process_id, details) AS SELECT NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_register_call INSTEAD OF INSERT ON sqlq_register
WHEN NOT EXISTS (SELECT 1 FROM sqlq_processes WHERE id = NEW.process_id)
BEGIN
    INSERT INTO sqlq_refuse_unfinished_copy VALUES (NULL);
    SELECT RAISE(ABORT, 'sqlq: "queues" must be a JSON array of names') WHERE json_type(NEW.details, '$.queues') <> 'array';
    SELECT RAISE(ABORT, 'sqlq: "transactional" must be a JSON array of names') WHERE json_type(NEW.details, '$.transactional') <> 'array';
    INSERT INTO sqlq_processes (
        id, kind, hostname, pid, pid_scope, supervisor_id, threads, schedules, min_priority, max_priority,
        heartbeat_interval, alive_threshold, started_at, heartbeat_at, steady_since, fingerprint, suspects, transactional, workflows)
    SELECT NEW.process_id, coalesce(NEW.details ->> 'kind', 'worker'), NEW.details ->> 'hostname', NEW.details ->> 'pid',
           NEW.details ->> 'pid_scope', NEW.details ->> 'supervisor_id', NEW.details ->> 'threads', NEW.details ->> 'schedules',
           coalesce(NEW.details ->> 'min_priority', -2147483648), coalesce(NEW.details ->> 'max_priority', 2147483647),
           coalesce(NEW.details ->> 'heartbeat_interval', 60), coalesce(NEW.details ->> 'alive_threshold', 300),
           now, now, now,
           -- A supervisor that names no release carries whatever is published without a fingerprint.
           coalesce(NEW.details ->> 'fingerprint', iif(NEW.details ->> 'kind' = 'supervisor', '', NULL)), NEW.details ->> 'suspects',
           NEW.details ->> 'transactional', json_type(NEW.details, '$.workflows') IS 'true'
    FROM sqlq_clock;
    INSERT INTO sqlq_process_queues (process_id, position, pattern, first_name, last_name)
    SELECT NEW.process_id, key + 1, value,
           iif(substr(value, -1) = '*', substr(value, 1, length(value) - 1), value),
           -- A range ends with the highest character, repeated until it is longer than any name.
           iif(substr(value, -1) = '*',
               substr(value, 1, length(value) - 1) || replace(hex(zeroblob(32)), '0', char(1114111)), value)
    FROM json_each(coalesce(NEW.details ->> 'queues', '["*"]'))
    WHERE coalesce(NEW.details ->> 'kind', 'worker') IN ('worker', 'inline');
    INSERT INTO sqlq_drain SELECT NEW.process_id FROM sqlq_processes WHERE id = NEW.details ->> 'supervisor_id' AND is_draining;
    INSERT INTO sqlq_choose_rules SELECT started_at FROM sqlq_processes WHERE id = NEW.process_id AND fingerprint IS NOT NULL;
END;

-- statement: write
INSERT INTO sqlq_register (process_id, details) VALUES (:process_id, :details);
