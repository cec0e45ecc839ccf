-- sqlq_read_keys(jobs, option, name, position, prefix): gives that option to each job that lacks it, and leaves the jobs,
-- as objects, in sqlq_scratch.read_key. If an earlier call has left them there, it adds to those.
-- The key is the prefix and then the argument with that name or position. It is null unless the value is a 64-bit
-- integer or printable ASCII, and the whole fits a key.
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
