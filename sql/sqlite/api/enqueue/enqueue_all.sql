-- INSERT INTO sqlq_enqueue_all VALUES (batches): enqueues many jobs in the caller's transaction, all or none.
-- The parameter is a JSON array of groups, {"task", "options", "args"}, where args lists each job's arguments as JSON text.
-- In place of "args" a group may have "jobs": objects that each hold one job's "args", and any of its own queue, priority,
-- wait, run_at, unique_key, concurrency_key, limit_key, rate_key, order_key, debounce_key and fair_key, which override the
-- group's options.
-- Returns one row: ids, a JSON array in the same order.
-- SQLite: replies with the array.
-- Locks: the write lock.

-- sqlq_enqueue_group(task, jobs, options, are_objects): adds one group, and appends its ids to sqlq_scratch.added_ids.
DROP VIEW IF EXISTS sqlq_enqueue_group;
CREATE VIEW sqlq_enqueue_group (task, jobs, options, are_objects) AS SELECT NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_enqueue_group_call INSTEAD OF INSERT ON sqlq_enqueue_group
BEGIN
    INSERT INTO sqlq_check_jobs VALUES (NEW.jobs, NEW.are_objects);
    INSERT INTO sqlq_insert_group VALUES (NEW.task, NEW.jobs, NEW.options);
    UPDATE sqlq_scratch SET added_ids = added_ids || coalesce(',' || reply, '');
END;

DROP VIEW IF EXISTS sqlq_enqueue_all;
CREATE VIEW sqlq_enqueue_all (batches) AS SELECT NULL WHERE 0;
CREATE TRIGGER sqlq_enqueue_all_call INSTEAD OF INSERT ON sqlq_enqueue_all
BEGIN
    SELECT RAISE(ABORT, 'sqlq: batches must be a JSON array of objects with "task", "args" and optional "options"')
    WHERE iif(json_valid(NEW.batches), json_type(NEW.batches) <> 'array' OR EXISTS (
        SELECT 1 FROM json_each(NEW.batches) given
        WHERE iif(given.type = 'object', (
            SELECT sum(CASE WHEN key = 'task' AND type = 'text' THEN 1 WHEN key IN ('args', 'jobs') AND type = 'array' THEN 100
                            WHEN key = 'options' THEN 0 ELSE 1000 END) IS NOT 101
            FROM json_each(given.value)), 1)), 1);
    UPDATE sqlq_scratch SET added_ids = '';
    INSERT INTO sqlq_enqueue_group
    SELECT value ->> 'task', coalesce(value ->> 'args', value ->> 'jobs'), value -> 'options', json_type(value, '$.jobs') IS NOT NULL
    FROM json_each(NEW.batches);
    UPDATE sqlq_scratch SET reply = '[' || substr(added_ids, 2) || ']', added_ids = NULL;
END;

-- statement: write
INSERT INTO sqlq_enqueue_all (batches) VALUES (:batches);
-- statement: reply
SELECT value AS ids FROM sqlq_reply;
