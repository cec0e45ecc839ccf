-- sqlq_check_option_values(option_sets, are_jobs): refuses the call and names the first option that is unknown, has a bad
-- value, or does not go with the others. A null counts as not set.
-- SQLite: it checks each object of a JSON array. If they are the "jobs" of a group, they also hold "args", and only some
-- options.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_check_option_values;
CREATE VIEW sqlq_check_option_values (option_sets, are_jobs) AS SELECT NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_check_option_values_call INSTEAD OF INSERT ON sqlq_check_option_values
BEGIN
    SELECT CASE
        WHEN NEW.are_jobs AND key = 'args' THEN NULL
        -- A name that is written with an escape counts as unknown, since paths don't find it.
        WHEN key GLOB '*[^a-z_]*' OR key = '' OR json_type(options, '$.' || key) IS NULL OR NOT instr(
                ' queue priority wait run_at unique_key concurrency_key limit_key rate_key order_key debounce_key fair_key '
                || iif(NEW.are_jobs, '', 'concurrency_limit key_rule max_attempts max_run_time meta after when batch '
                                       || 'order_on_failure max_wait expires_in expires_at mark_absorbed child_of '), ' ' || key || ' ')
            THEN iif(NEW.are_jobs,
                RAISE(ABORT, 'sqlq: each of "jobs" must hold "args", a string of JSON, and only a queue, a priority, a time and keys'),
                -- A bad JSON path is the one error whose text can be computed before 3.47.
                json_extract('{}', 'sqlq: unknown option "' || substr(key, 1, 60) || '"'))
        WHEN type = 'null' OR key IN ('run_at', 'expires_at') THEN NULL  -- Times are checked below.
        WHEN NEW.are_jobs AND instr(options, '\u0000') AND instr(replace(options -> key, '\\', ''), '\u0000')
            THEN RAISE(ABORT, 'sqlq: options must not contain a NUL character')
        WHEN key = 'wait' AND options ->> 'run_at' IS NOT NULL
            THEN RAISE(ABORT, 'sqlq: give option "wait" or option "run_at", not both')
        WHEN key = 'concurrency_limit' AND options ->> 'concurrency_key' IS NULL
            THEN RAISE(ABORT, 'sqlq: option "concurrency_limit" needs a "concurrency_key"')
        WHEN key = 'after' THEN iif(
            type <> 'object' AND json_array_length(options, '$.after') <= parents AND NOT EXISTS (
                SELECT 1 FROM json_each(options, '$.after') id
                WHERE id.type NOT IN ('integer', 'text') OR min(max(CAST(id.value AS INTEGER), 1), 999999999999999999) || '' <> id.value || ''),
            NULL, RAISE(ABORT, 'sqlq: option "after" must be the id of a job, or an array of up to 10000 ids'))
        WHEN key = 'when' THEN CASE
            WHEN value NOT IN ('succeeded', 'failed', 'ended') THEN RAISE(ABORT, 'sqlq: option "when" must be "succeeded", "failed" or "ended"')
            WHEN options ->> 'after' IS NULL THEN RAISE(ABORT, 'sqlq: option "when" needs "after"') END
        WHEN key IN ('batch', 'child_of') THEN CASE
            WHEN type IN ('integer', 'text') AND min(max(CAST(value AS INTEGER), 1), 999999999999999999) || '' = value || '' THEN NULL
            WHEN key = 'batch' THEN RAISE(ABORT, 'sqlq: option "batch" must be the id of a batch')
            ELSE RAISE(ABORT, 'sqlq: option "child_of" must be the id of a job') END
        WHEN key = 'order_on_failure' THEN iif(value IN ('hold', 'continue'), NULL,
            RAISE(ABORT, 'sqlq: option "order_on_failure" must be "hold" or "continue"'))
        WHEN key = 'mark_absorbed' THEN iif(type IN ('true', 'false'), NULL, RAISE(ABORT, 'sqlq: option "mark_absorbed" must be true or false'))
        WHEN key = 'expires_in' THEN CASE
            WHEN (type IN ('integer', 'real') AND value BETWEEN -seconds AND seconds) IS NOT TRUE
                THEN RAISE(ABORT, 'sqlq: option "expires_in" must be a number of seconds, up to 1000000000')
            WHEN options ->> 'expires_at' IS NOT NULL THEN RAISE(ABORT, 'sqlq: give option "expires_in" or option "expires_at", not both') END
        WHEN key = 'max_wait' THEN iif(type IN ('integer', 'real') AND value BETWEEN 0.001 AND seconds, NULL,
            RAISE(ABORT, 'sqlq: option "max_wait" must be a number of seconds from 0.001 to 1000000000'))
        WHEN key = 'queue' THEN iif(type = 'text' AND bytes BETWEEN 1 AND name_bytes, NULL,
            RAISE(ABORT, 'sqlq: option "queue" must be text of 1 to 255 bytes'))
        WHEN key GLOB '*key*' THEN iif(type = 'text' AND bytes BETWEEN 1 AND key_bytes, NULL, CASE key
            WHEN 'concurrency_key' THEN RAISE(ABORT, 'sqlq: option "concurrency_key" must be text of 1 to 512 bytes')
            WHEN 'unique_key' THEN RAISE(ABORT, 'sqlq: option "unique_key" must be text of 1 to 512 bytes')
            WHEN 'limit_key' THEN RAISE(ABORT, 'sqlq: option "limit_key" must be text of 1 to 512 bytes')
            WHEN 'key_rule' THEN RAISE(ABORT, 'sqlq: option "key_rule" must be text of 1 to 512 bytes')
            WHEN 'order_key' THEN RAISE(ABORT, 'sqlq: option "order_key" must be text of 1 to 512 bytes')
            WHEN 'debounce_key' THEN RAISE(ABORT, 'sqlq: option "debounce_key" must be text of 1 to 512 bytes')
            WHEN 'fair_key' THEN RAISE(ABORT, 'sqlq: option "fair_key" must be text of 1 to 512 bytes')
            ELSE RAISE(ABORT, 'sqlq: option "rate_key" must be text of 1 to 512 bytes') END)
        WHEN key = 'priority' THEN iif(type = 'integer' AND value BETWEEN -2147483648 AND 2147483647, NULL,
            RAISE(ABORT, 'sqlq: option "priority" must be an integer from -2147483648 to 2147483647'))
        WHEN key = 'concurrency_limit' THEN iif(type = 'integer' AND value BETWEEN 1 AND 2147483647, NULL,
            RAISE(ABORT, 'sqlq: option "concurrency_limit" must be an integer from 1 to 2147483647'))
        WHEN key = 'max_attempts' THEN iif(type = 'integer' AND value BETWEEN 1 AND 2147483647, NULL,
            RAISE(ABORT, 'sqlq: option "max_attempts" must be an integer from 1 to 2147483647'))
        WHEN key = 'wait' THEN iif(type IN ('integer', 'real') AND value BETWEEN -seconds AND seconds, NULL,
            RAISE(ABORT, 'sqlq: option "wait" must be a number of seconds, up to 1000000000'))
        WHEN key = 'max_run_time' THEN iif(type IN ('integer', 'real') AND value BETWEEN 0.001 AND seconds, NULL,
            RAISE(ABORT, 'sqlq: option "max_run_time" must be a number of seconds from 0.001 to 1000000000'))
        WHEN type <> 'object' OR bytes > meta_bytes
            THEN RAISE(ABORT, 'sqlq: option "meta" must be a JSON object of at most 8192 bytes')
    END
    FROM sqlq_size_limits, (
        SELECT each.value AS options, option.key, option.type, option.value, length(CAST(option.value AS BLOB)) AS bytes
        FROM json_each(NEW.option_sets) each, json_each(each.value) option WHERE option.key IS NOT NULL) given;
    INSERT INTO sqlq_read_time VALUES (NEW.option_sets, 'run_at'), (NEW.option_sets, 'expires_at');
END;
