-- sqlq_check_call(task, options): refuses an enqueue whose task name or options are not valid, and says what is wrong.
-- SQLite: the arguments are checked before it, by sqlq_insert_jobs or, for a group, by sqlq_check_jobs.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_check_call;
CREATE VIEW sqlq_check_call (task, options) AS SELECT NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_check_call_call INSTEAD OF INSERT ON sqlq_check_call
BEGIN
    SELECT RAISE(ABORT, 'sqlq: the task name must be text of 1 to 255 bytes')
    WHERE NEW.task IS NULL OR length(CAST(NEW.task AS BLOB)) NOT BETWEEN 1 AND (SELECT name_bytes FROM sqlq_size_limits);
    INSERT INTO sqlq_check_options VALUES (NEW.options);
END;

-- sqlq_check_jobs(jobs, are_objects): refuses the call unless this is a group's valid "args" or, with are_objects, "jobs".
DROP VIEW IF EXISTS sqlq_check_jobs;
CREATE VIEW sqlq_check_jobs (jobs, are_objects) AS SELECT NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_check_jobs_call INSTEAD OF INSERT ON sqlq_check_jobs
BEGIN
    SELECT CASE
        WHEN NOT NEW.are_objects AND max(type <> 'text')
            THEN RAISE(ABORT, 'sqlq: each element of "args" must be a string that holds JSON')
        WHEN NEW.are_objects AND max(iif(type = 'object', json_type(value, '$.args'), NULL) IS NOT 'text')
            THEN RAISE(ABORT, 'sqlq: each of "jobs" must hold "args", a string of JSON, and only a queue, a priority, a time and keys')
        WHEN count(*) > (SELECT jobs_per_call FROM sqlq_size_limits)
            THEN RAISE(ABORT, 'sqlq: a batch holds at most 10000 jobs')
    END FROM json_each(NEW.jobs);
    INSERT INTO sqlq_check_json
    SELECT args, 'arguments', args_bytes, args_depth
    FROM sqlq_size_limits CROSS JOIN (SELECT iif(NEW.are_objects, value ->> 'args', value) AS args FROM json_each(NEW.jobs))
    -- Text this short can break no limit, and most arguments are spared the call.
    WHERE NOT (length(CAST(args AS BLOB)) < 2 * args_depth AND args GLOB '[[{]*' AND json_valid(args));
    INSERT INTO sqlq_check_option_values SELECT NEW.jobs, TRUE WHERE NEW.are_objects;
END;
