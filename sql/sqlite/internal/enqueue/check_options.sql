-- sqlq_check_options(options): refuses the call and names the bad enqueue option, if there is one.
-- Leaves a run_at in sqlq_scratch.moment.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_check_options;
CREATE VIEW sqlq_check_options (options) AS SELECT NULL WHERE 0;
CREATE TRIGGER sqlq_check_options_call INSTEAD OF INSERT ON sqlq_check_options
WHEN NEW.options IS NOT NULL
BEGIN
    INSERT INTO sqlq_check_json SELECT NEW.options, 'options', options_bytes, options_depth FROM sqlq_size_limits;
    SELECT CASE
        WHEN instr(replace(NEW.options, '\\', ''), '\u0000') THEN RAISE(ABORT, 'sqlq: options must not contain a NUL character')
        WHEN json_array_length(NEW.options) > 0 THEN RAISE(ABORT, 'sqlq: options must be a JSON object')
    END;
    INSERT INTO sqlq_read_time VALUES (NEW.options ->> 'run_at');

    SELECT CASE
        -- A bad JSON path is the one error whose text can be computed before 3.47.
        WHEN key NOT IN ('queue', 'priority', 'wait', 'run_at', 'concurrency_key', 'concurrency_limit', 'unique_key',
                         'limit_key', 'rate_key', 'key_rule', 'max_attempts', 'max_run_time', 'meta')
             OR json_type(NEW.options, '$.' || key) IS NULL
            THEN json_extract('{}', 'sqlq: unknown option "' || substr(key, 1, 60) || '"')
        WHEN type = 'null' THEN NULL
        WHEN key = 'queue' THEN iif(type = 'text' AND bytes BETWEEN 1 AND name_bytes, NULL,
            RAISE(ABORT, 'sqlq: option "queue" must be text of 1 to 255 bytes'))
        WHEN key GLOB '*key*' THEN iif(type = 'text' AND bytes BETWEEN 1 AND key_bytes, NULL, CASE key
            WHEN 'concurrency_key' THEN RAISE(ABORT, 'sqlq: option "concurrency_key" must be text of 1 to 512 bytes')
            WHEN 'unique_key' THEN RAISE(ABORT, 'sqlq: option "unique_key" must be text of 1 to 512 bytes')
            WHEN 'limit_key' THEN RAISE(ABORT, 'sqlq: option "limit_key" must be text of 1 to 512 bytes')
            WHEN 'key_rule' THEN RAISE(ABORT, 'sqlq: option "key_rule" must be text of 1 to 512 bytes')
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
        WHEN key = 'run_at' THEN iif((SELECT moment FROM sqlq_scratch) IS NOT NULL, NULL,
            RAISE(ABORT, 'sqlq: option "run_at" must be an ISO 8601 time with Z or an offset, such as 2027-01-31T09:00:00Z'))
        WHEN type <> 'object' OR bytes > meta_bytes
            THEN RAISE(ABORT, 'sqlq: option "meta" must be a JSON object of at most 8192 bytes')
    END
    FROM sqlq_size_limits,
         (SELECT key, type, value, length(CAST(value AS BLOB)) AS bytes FROM json_each(NEW.options) WHERE key IS NOT NULL);

    SELECT CASE
        WHEN NEW.options ->> 'wait' IS NOT NULL AND NEW.options ->> 'run_at' IS NOT NULL
            THEN RAISE(ABORT, 'sqlq: give option "wait" or option "run_at", not both')
        WHEN NEW.options ->> 'concurrency_limit' IS NOT NULL AND NEW.options ->> 'concurrency_key' IS NULL
            THEN RAISE(ABORT, 'sqlq: option "concurrency_limit" needs a "concurrency_key"')
    END;
END;
