-- INSERT INTO sqlq_enqueue_all VALUES (batches): enqueues many jobs in the caller's transaction, all or none.
-- The parameter is a JSON array of groups, {"task", "options", "args"}, where args lists each job's arguments as JSON text.
-- Replies with a JSON array of ids in the same order.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_enqueue_all;
CREATE VIEW sqlq_enqueue_all (batches) AS SELECT NULL WHERE 0;
CREATE TRIGGER sqlq_enqueue_all_call INSTEAD OF INSERT ON sqlq_enqueue_all
BEGIN
    SELECT RAISE(ABORT, 'sqlq: batches must be a JSON array of objects with "task", "args" and optional "options"')
    WHERE iif(json_valid(NEW.batches), json_type(NEW.batches) <> 'array' OR EXISTS (
        SELECT 1 FROM json_each(NEW.batches) given
        WHERE iif(given.type = 'object', (
            SELECT sum(CASE WHEN (key, type) IN (VALUES ('task', 'text'), ('args', 'array')) THEN 1
                            WHEN key = 'options' THEN 0 ELSE 3 END) IS NOT 2
            FROM json_each(given.value)), 1)), 1);
    UPDATE sqlq_scratch SET added_ids = '';
    INSERT INTO sqlq_insert_group
    SELECT value ->> 'task', value ->> 'args', value -> 'options' FROM json_each(NEW.batches);
    UPDATE sqlq_scratch SET reply = '[' || substr(added_ids, 2) || ']', added_ids = NULL;
END;

DROP VIEW IF EXISTS sqlq_insert_group;
CREATE VIEW sqlq_insert_group (task, args_list, options) AS SELECT NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_insert_group_call INSTEAD OF INSERT ON sqlq_insert_group
BEGIN
    SELECT CASE
        WHEN max(type <> 'text') THEN RAISE(ABORT, 'sqlq: each element of "args" must be a string that holds JSON')
        WHEN count(*) > (SELECT jobs_per_call FROM sqlq_size_limits)
            THEN RAISE(ABORT, 'sqlq: a batch holds at most 10000 jobs')
    END FROM json_each(NEW.args_list);
    INSERT INTO sqlq_check_json
    SELECT value, 'arguments', args_bytes, args_depth FROM sqlq_size_limits CROSS JOIN json_each(NEW.args_list);
    -- Where an argument is the unique key, each job has a key of its own, and so goes alone.
    INSERT INTO sqlq_insert_alike
    SELECT NEW.task, NEW.args_list, NEW.options
    WHERE (SELECT unique_argument FROM sqlq_tasks WHERE name = NEW.task) IS NULL
    UNION ALL
    SELECT NEW.task, json_array(value), NEW.options FROM sqlq_tasks t CROSS JOIN json_each(NEW.args_list)
    WHERE t.name = NEW.task AND t.unique_argument IS NOT NULL;
END;

DROP VIEW IF EXISTS sqlq_insert_alike;
CREATE VIEW sqlq_insert_alike (task, args_list, options) AS SELECT NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_insert_alike_call INSTEAD OF INSERT ON sqlq_insert_alike
BEGIN
    INSERT INTO sqlq_insert_jobs VALUES (NEW.task, NEW.args_list, NEW.options);
    -- With one writer, a group's ids are consecutive, or all those of the job that has its unique key.
    UPDATE sqlq_scratch SET added_ids = added_ids || coalesce((
        SELECT ',' || group_concat(reply - iif(
                   (SELECT unique_key FROM sqlq_job_rows WHERE id = reply) IS NULL, size.jobs - 1 - key, 0))
        FROM (SELECT count(*) AS jobs FROM json_each(NEW.args_list)) size, json_each(NEW.args_list)), '');
END;

-- statement: write
INSERT INTO sqlq_enqueue_all (batches) VALUES (:batches);
-- statement: reply
SELECT value AS ids FROM sqlq_reply;
