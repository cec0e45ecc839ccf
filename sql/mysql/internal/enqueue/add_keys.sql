-- sqlq_add_keys(task, args, args_list, INOUT jobs, key_rule, INOUT unique_key, INOUT limit_key, INOUT rate_key): reads
-- those of the three keys that are null and are an argument's name. The jobs, which have been checked, are given as to
-- sqlq_insert_group. One job's keys come back in the three parameters, and those of a list in jobs.
-- Locks: none.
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
