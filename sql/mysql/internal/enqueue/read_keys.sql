-- sqlq_read_keys(INOUT jobs, option, name, position, prefix): finds the key that an option names, for each checked job that
-- lacks it. The key is the prefix and then the argument with that name or position. It is null unless the value is a 64-bit
-- integer or printable ASCII, and the whole fits a key.
-- MySQL: the jobs are objects, as in a group's "jobs", and each is given the option.
-- Locks: none.
DROP PROCEDURE IF EXISTS sqlq_read_keys;
CREATE PROCEDURE sqlq_read_keys(
    INOUT p_jobs LONGTEXT CHARSET utf8mb4, p_option VARCHAR(20) CHARSET utf8mb4, p_name VARCHAR(255) CHARSET utf8mb4,
    p_position INT, p_prefix VARCHAR(256) CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_option VARCHAR(30) CHARSET utf8mb4 DEFAULT CONCAT('$.', p_option);
    DECLARE v_in_array VARCHAR(30) CHARSET utf8mb4 DEFAULT CONCAT('$[', p_position, ']');
    DECLARE v_in_args VARCHAR(30) CHARSET utf8mb4 DEFAULT CONCAT('$."$args"[', p_position, ']');
    DECLARE v_in_object VARCHAR(2000) CHARSET utf8mb4 DEFAULT CONCAT('$.', JSON_QUOTE(p_name));
    DECLARE v_in_kwargs VARCHAR(2000) CHARSET utf8mb4 DEFAULT CONCAT('$."$kwargs".', JSON_QUOTE(p_name));
    DECLARE v_most_bytes INT;

    CALL sqlq_size_limit('key bytes', v_most_bytes);
    CALL sqlq_allow_long_lists();
    SELECT CONCAT('[', GROUP_CONCAT(CASE
        WHEN JSON_TYPE(JSON_EXTRACT(given.job, v_option)) <> 'NULL' THEN given.job
        ELSE JSON_SET(given.job, v_option, CONCAT(p_prefix, CASE
            WHEN LENGTH(p_prefix) + LENGTH(JSON_UNQUOTE(argument.value)) > v_most_bytes THEN NULL
            WHEN LEFT(argument.value, 1) = '"' THEN IF(
                JSON_UNQUOTE(argument.value) COLLATE utf8mb4_bin REGEXP '^[ -~]+\\z', JSON_UNQUOTE(argument.value), NULL)
            WHEN CONCAT(argument.value) REGEXP '^-?[0-9]{1,19}$' THEN IF(
                CAST(CONCAT(argument.value) AS DECIMAL(20)) BETWEEN -9223372036854775808 AND 9223372036854775807,
                CAST(argument.value AS SIGNED), NULL)
        END)) END), ']') INTO p_jobs
    FROM JSON_TABLE(p_jobs, '$[*]' COLUMNS (job JSON PATH '$', args LONGTEXT CHARSET utf8mb4 PATH '$.args')) given,
         -- An index into anything but an array would give that thing itself, so the path is chosen by the shape.
         JSON_TABLE(CONCAT('[', COALESCE(CASE
             WHEN JSON_TYPE(given.args) = 'ARRAY' THEN JSON_EXTRACT(given.args, v_in_array)
             WHEN JSON_TYPE(JSON_EXTRACT(given.args, '$."$args"')) = 'ARRAY' AND JSON_LENGTH(given.args, '$."$args"') > p_position
                 THEN JSON_EXTRACT(given.args, v_in_args)
             ELSE COALESCE(JSON_EXTRACT(given.args, v_in_kwargs), JSON_EXTRACT(given.args, v_in_object))
         END, 'null'), ']'), '$[*]' COLUMNS (value JSON PATH '$')) argument;
END;

-- sqlq_wrap_args(args, args_list, INOUT jobs): if jobs is null, puts the checked args_list, or else the one job's args, in the
-- form of a group's "jobs".
DROP PROCEDURE IF EXISTS sqlq_wrap_args;
CREATE PROCEDURE sqlq_wrap_args(
    p_args LONGTEXT CHARSET utf8mb4, p_args_list LONGTEXT CHARSET utf8mb4, INOUT p_jobs LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    IF p_args_list IS NOT NULL THEN
        CALL sqlq_allow_long_lists();
        SELECT CONCAT('[', GROUP_CONCAT('{"args":', given.args, '}'), ']') INTO p_jobs
        FROM JSON_TABLE(p_args_list, '$[*]' COLUMNS (args JSON PATH '$')) given;
    ELSEIF p_jobs IS NULL THEN
        SET p_jobs = JSON_ARRAY(JSON_OBJECT('args', CONCAT(COALESCE(p_args, '[]'))));
    END IF;
END;

-- sqlq_add_keys(task, args, args_list, INOUT jobs, key_rule, INOUT unique_key, INOUT limit_key, INOUT rate_key): reads
-- those of the three keys that are null and are an argument's name. The jobs, which have been checked, are given as to
-- sqlq_insert_group. One job's keys come back in the three parameters, and those of a list in jobs.
DROP PROCEDURE IF EXISTS sqlq_add_keys;
CREATE PROCEDURE sqlq_add_keys(
    p_task VARBINARY(255), p_args LONGTEXT CHARSET utf8mb4, p_args_list LONGTEXT CHARSET utf8mb4,
    INOUT p_jobs LONGTEXT CHARSET utf8mb4, p_key_rule VARBINARY(512), INOUT p_unique_key VARBINARY(512),
    INOUT p_limit_key VARBINARY(512), INOUT p_rate_key VARBINARY(512))
SQL SECURITY INVOKER BEGIN
    DECLARE v_is_one BOOLEAN DEFAULT p_args_list IS NULL AND p_jobs IS NULL;
    DECLARE v_unique_argument, v_limit_argument, v_limit_group, v_rate_argument, v_rate_group VARBINARY(255);
    DECLARE v_unique_position, v_limit_position, v_rate_position, v_keyless_count INT;

    -- A key that is read here must not go under another rule's name.
    SELECT IF(p_unique_key IS NULL, unique_argument, NULL), unique_position,
           IF(p_limit_key IS NOT NULL OR key_rule <> p_key_rule, NULL, limit_argument), limit_position, limit_group,
           IF(p_rate_key IS NOT NULL OR key_rule <> p_key_rule, NULL, rate_argument), rate_position, rate_group
    INTO v_unique_argument, v_unique_position, v_limit_argument, v_limit_position, v_limit_group,
         v_rate_argument, v_rate_position, v_rate_group
    FROM sqlq_tasks WHERE name = p_task;

    CALL sqlq_wrap_args(p_args, p_args_list, p_jobs);
    IF v_unique_argument IS NOT NULL THEN
        CALL sqlq_read_keys(p_jobs, 'unique_key', CONVERT(v_unique_argument USING utf8mb4), v_unique_position, '');
        SELECT COUNT(*) - COUNT(given.unique_key) INTO v_keyless_count
        FROM JSON_TABLE(p_jobs, '$[*]' COLUMNS (unique_key VARCHAR(512) CHARSET utf8mb4 PATH '$.unique_key')) given;
        IF v_keyless_count > 0 THEN
            CALL sqlq_refuse(
                'give option "unique_key", as the argument that it names is missing, or is not a 64-bit integer or printable ASCII');
        END IF;
    END IF;
    IF v_limit_argument IS NOT NULL THEN
        CALL sqlq_read_keys(p_jobs, 'limit_key', CONVERT(v_limit_argument USING utf8mb4), v_limit_position,
                            CONVERT(CONCAT(v_limit_group, '/') USING utf8mb4));
    END IF;
    IF v_rate_argument IS NOT NULL THEN
        CALL sqlq_read_keys(p_jobs, 'rate_key', CONVERT(v_rate_argument USING utf8mb4), v_rate_position,
                            CONVERT(CONCAT(v_rate_group, '/') USING utf8mb4));
    END IF;
    IF v_is_one THEN
        SELECT COALESCE(p_unique_key, CAST(given.unique_key AS BINARY)), COALESCE(p_limit_key, CAST(given.limit_key AS BINARY)),
               COALESCE(p_rate_key, CAST(given.rate_key AS BINARY))
        INTO p_unique_key, p_limit_key, p_rate_key
        FROM JSON_TABLE(p_jobs, '$[*]' COLUMNS (
            unique_key VARCHAR(512) CHARSET utf8mb4 PATH '$.unique_key', limit_key VARCHAR(512) CHARSET utf8mb4 PATH '$.limit_key',
            rate_key VARCHAR(512) CHARSET utf8mb4 PATH '$.rate_key')) given;
        SET p_jobs = NULL;
    END IF;
END;
