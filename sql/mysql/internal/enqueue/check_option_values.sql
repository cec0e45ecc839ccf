-- sqlq_check_option_values(INOUT options): refuses the call and names the first option that is unknown, has a bad value, or
-- does not go with the others. A null counts as not set.
-- MySQL: it checks one object, and leaves the options that are set. Plainly valid ones never come here: see sqlq_check_call.
-- Locks: none.
DROP PROCEDURE IF EXISTS sqlq_check_option_values;
CREATE PROCEDURE sqlq_check_option_values(INOUT p_options LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_names, v_name, v_text LONGTEXT CHARSET utf8mb4;
    DECLARE v_type, v_expected VARCHAR(100) CHARSET utf8mb4;
    DECLARE v_exact_name LONGBLOB;
    DECLARE v_number DOUBLE;
    DECLARE v_moment DATETIME(6);
    DECLARE v_index INT DEFAULT 0;
    DECLARE v_limit, v_count INT;

    SET v_names = JSON_KEYS(p_options);

    WHILE v_index < JSON_LENGTH(v_names) DO
        SET v_name = JSON_UNQUOTE(JSON_EXTRACT(v_names, CONCAT('$[', v_index, ']'))),
            v_exact_name = v_name, v_index = v_index + 1, v_expected = NULL, v_text = NULL;
        IF v_exact_name IN ('queue', 'priority', 'wait', 'run_at', 'concurrency_key', 'concurrency_limit', 'unique_key',
                            'limit_key', 'rate_key', 'key_rule', 'max_attempts', 'max_run_time', 'meta', 'after', 'when', 'batch',
                            'order_key', 'order_on_failure', 'debounce_key', 'max_wait', 'fair_key', 'expires_in', 'expires_at',
                            'mark_absorbed', 'child_of') THEN
            SET v_text = JSON_EXTRACT(p_options, CONCAT('$.', v_name));
        END IF;
        IF v_text IS NULL THEN
            CALL sqlq_refuse(CONCAT('unknown option "', LEFT(v_name, 60), '"'));
        END IF;
        SET v_type = JSON_TYPE(v_text), v_number = NULL;
        IF v_type = 'STRING' THEN
            SET v_text = JSON_UNQUOTE(v_text);
        ELSEIF v_text REGEXP '^-?[0-9]{1,30}([.][0-9]+)?([eE][+-]?[0-9]{1,2})?$' THEN
            SET v_number = v_text;
        END IF;

        IF v_type = 'NULL' THEN
            SET p_options = JSON_REMOVE(p_options, CONCAT('$.', v_name));
            IF JSON_CONTAINS_PATH(p_options, 'one', CONCAT('$.', v_name)) THEN  -- MariaDB keeps a repeated name.
                SET v_expected = 'given only once';
            END IF;
        ELSEIF v_exact_name = 'queue' THEN
            CALL sqlq_size_limit('name bytes', v_limit);
            IF v_type <> 'STRING' OR LENGTH(v_text) NOT BETWEEN 1 AND v_limit THEN
                SET v_expected = CONCAT('text of 1 to ', v_limit, ' bytes');
            END IF;
        ELSEIF v_exact_name IN ('concurrency_key', 'unique_key', 'limit_key', 'rate_key', 'key_rule', 'order_key', 'debounce_key', 'fair_key') THEN
            CALL sqlq_size_limit('key bytes', v_limit);
            IF v_type <> 'STRING' OR LENGTH(v_text) NOT BETWEEN 1 AND v_limit THEN
                SET v_expected = CONCAT('text of 1 to ', v_limit, ' bytes');
            END IF;
        ELSEIF v_exact_name = 'priority' THEN
            IF (v_type = 'INTEGER' AND v_number BETWEEN -2147483648 AND 2147483647) IS NOT TRUE THEN
                SET v_expected = 'an integer from -2147483648 to 2147483647';
            END IF;
        ELSEIF v_exact_name IN ('concurrency_limit', 'max_attempts') THEN
            IF (v_type = 'INTEGER' AND v_number BETWEEN 1 AND 2147483647) IS NOT TRUE THEN
                SET v_expected = 'an integer from 1 to 2147483647';
            END IF;
        ELSEIF v_exact_name IN ('wait', 'expires_in') THEN
            CALL sqlq_size_limit('seconds', v_limit);
            IF (ABS(v_number) <= v_limit) IS NOT TRUE THEN
                SET v_expected = CONCAT('a number of seconds, up to ', v_limit);
            END IF;
        ELSEIF v_exact_name IN ('max_run_time', 'max_wait') THEN
            CALL sqlq_size_limit('seconds', v_limit);
            IF (v_number BETWEEN 0.001 AND v_limit) IS NOT TRUE THEN
                SET v_expected = CONCAT('a number of seconds from 0.001 to ', v_limit);
            END IF;
        ELSEIF v_exact_name = 'after' THEN
            CALL sqlq_size_limit('parents', v_limit);
            SET v_text = IF(v_type = 'ARRAY', v_text, CONCAT('[', JSON_EXTRACT(p_options, '$.after'), ']'));
            CALL sqlq_unquote_ids(v_text);
            SELECT COUNT(*) INTO v_count FROM JSON_TABLE(v_text, '$[*]' COLUMNS (id DECIMAL(30) PATH '$')) given
            WHERE id BETWEEN 1 AND 999999999999999999;
            IF (v_count <= v_limit AND v_count = JSON_LENGTH(v_text)) IS NOT TRUE THEN
                SET v_expected = CONCAT('the id of a job, or an array of up to ', v_limit, ' ids');
            END IF;
        ELSEIF v_exact_name = 'when' THEN
            IF CAST(v_text AS BINARY) NOT IN ('succeeded', 'failed', 'ended') THEN
                SET v_expected = '"succeeded", "failed" or "ended"';
            END IF;
        ELSEIF v_exact_name = 'order_on_failure' THEN
            IF CAST(v_text AS BINARY) NOT IN ('hold', 'continue') THEN
                SET v_expected = '"hold" or "continue"';
            END IF;
        ELSEIF v_exact_name = 'mark_absorbed' THEN
            IF v_type <> 'BOOLEAN' THEN
                SET v_expected = 'true or false';
            END IF;
        ELSEIF v_exact_name IN ('batch', 'child_of') THEN
            IF v_text NOT REGEXP '^[1-9][0-9]{0,17}\\z' THEN
                SET v_expected = IF(v_exact_name = 'batch', 'the id of a batch', 'the id of a job');
            END IF;
        ELSEIF v_exact_name IN ('run_at', 'expires_at') THEN
            CALL sqlq_read_time(v_text, v_moment);
            IF v_moment IS NULL THEN
                SET v_expected = 'an ISO 8601 time with Z or an offset, in the years 1000 to 8999, such as 2027-01-31T09:00:00Z';
            END IF;
        ELSE
            CALL sqlq_size_limit('meta bytes', v_limit);
            IF v_type <> 'OBJECT' OR LENGTH(v_text) > v_limit THEN
                SET v_expected = CONCAT('a JSON object of at most ', v_limit, ' bytes');
            END IF;
        END IF;
        IF v_expected IS NOT NULL THEN
            CALL sqlq_refuse(CONCAT('option "', v_name, '" must be ', v_expected));
        END IF;
    END WHILE;

    IF JSON_CONTAINS_PATH(p_options, 'all', '$.wait', '$.run_at') THEN
        CALL sqlq_refuse('give option "wait" or option "run_at", not both');
    ELSEIF JSON_CONTAINS_PATH(p_options, 'one', '$.concurrency_limit')
            AND NOT JSON_CONTAINS_PATH(p_options, 'one', '$.concurrency_key') THEN
        CALL sqlq_refuse('option "concurrency_limit" needs a "concurrency_key"');
    ELSEIF JSON_CONTAINS_PATH(p_options, 'all', '$.expires_in', '$.expires_at') THEN
        CALL sqlq_refuse('give option "expires_in" or option "expires_at", not both');
    ELSEIF JSON_CONTAINS_PATH(p_options, 'one', '$.when') AND NOT JSON_CONTAINS_PATH(p_options, 'one', '$.after') THEN
        CALL sqlq_refuse('option "when" needs "after"');
    END IF;
END;
