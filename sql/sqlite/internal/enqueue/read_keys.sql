-- sqlq_read_keys(jobs, option, name, position, prefix): finds the key that an option names, for each checked job that lacks
-- it. The key is the prefix and then the argument with that name or position. It is null unless the value is a 64-bit
-- integer or printable ASCII, and the whole fits a key.
-- SQLite: leaves the jobs, as objects with that option, in sqlq_scratch.read_key. If an earlier call has left them there, it
-- adds to those.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_read_keys;
CREATE VIEW sqlq_read_keys (jobs, option, name, position, prefix) AS SELECT NULL, NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_read_keys_call INSTEAD OF INSERT ON sqlq_read_keys
BEGIN
    UPDATE sqlq_scratch SET read_key = (
        SELECT json_group_array(iif(job ->> NEW.option IS NOT NULL, json(job), json_set(job, '$.' || NEW.option, CASE
            WHEN length(CAST(NEW.prefix || (given ->> '$') AS BLOB)) > key_bytes THEN NULL
            WHEN json_type(given) = 'integer' AND typeof(given ->> '$') = 'integer' THEN NEW.prefix || (given ->> '$')
            -- Text functions stop at a NUL, so its escape is looked for instead.
            WHEN json_type(given) = 'text' AND given <> '""' AND given ->> '$' NOT GLOB '*[^ -~]*'
                 AND NOT instr(replace(given, '\\', ''), '\u0000') THEN NEW.prefix || (given ->> '$') END)))
        FROM (
            SELECT job, key_bytes,
                   coalesce(args -> ('$[' || NEW.position || ']'), args -> ('$."' || NEW.name || '"'),
                            args -> ('$."$args"[' || NEW.position || ']'), args -> ('$."$kwargs"."' || NEW.name || '"')) AS given
            FROM sqlq_size_limits, (
                SELECT iif(type = 'object', value, json_object('args', value)) AS job,
                       iif(type = 'object', value ->> 'args', value) AS args
                FROM json_each(coalesce(read_key, NEW.jobs)))
            LIMIT -1 OFFSET 0));  -- Without this, the argument would be looked up once for each use.
END;

-- sqlq_add_keys(task, jobs, options): reads those of the unique, limit and rate keys that are an argument's name, unless the
-- options give them.
DROP VIEW IF EXISTS sqlq_add_keys;
CREATE VIEW sqlq_add_keys (task, jobs, options) AS SELECT NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_add_keys_call INSTEAD OF INSERT ON sqlq_add_keys
WHEN (SELECT coalesce(unique_argument, limit_argument, rate_argument) FROM sqlq_tasks WHERE name = NEW.task) IS NOT NULL
BEGIN
    INSERT INTO sqlq_read_keys
    SELECT NEW.jobs, option, argument, position, prefix FROM (
        SELECT 'unique_key' AS option, unique_argument AS argument, unique_position AS position, '' AS prefix, NULL AS key_rule
        FROM sqlq_tasks WHERE name = NEW.task
        UNION ALL
        SELECT 'limit_key', limit_argument, limit_position, limit_group || '/', key_rule FROM sqlq_tasks WHERE name = NEW.task
        UNION ALL
        SELECT 'rate_key', rate_argument, rate_position, rate_group || '/', key_rule FROM sqlq_tasks WHERE name = NEW.task)
    -- A key that is read here must not go under another rule's name.
    WHERE argument IS NOT NULL AND NEW.options ->> option IS NULL AND coalesce(NEW.options ->> 'key_rule' = key_rule, TRUE);
END;
