-- sqlq_read_keys(INOUT jobs, option, name, position, prefix): gives that option to each job that lacks it. The jobs are
-- checked objects, as in a group's "jobs". The key is the prefix and then the argument with that name or position.
-- It is null unless the value is a 64-bit integer or printable ASCII, and the whole fits a key.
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
