-- sqlq_read_key(args, name, position, OUT key): the argument with that name or position, as a key. It is null
-- unless the value is a 64-bit integer, or printable ASCII that fits a key.
-- Locks: none.
DROP PROCEDURE IF EXISTS sqlq_read_key;
CREATE PROCEDURE sqlq_read_key(
    p_args LONGTEXT CHARSET utf8mb4, p_name TEXT CHARSET utf8mb4, p_position INT, OUT p_key VARBINARY(512))
SQL SECURITY INVOKER BEGIN
    DECLARE v_path TEXT CHARSET utf8mb4;
    DECLARE v_value LONGTEXT CHARSET utf8mb4;
    DECLARE v_most_bytes INT;

    -- An index into anything but an array would give that thing itself, so the path is chosen by the shape.
    IF JSON_TYPE(p_args) = 'ARRAY' THEN
        SET v_path = CONCAT('$[', p_position, ']');
    ELSEIF JSON_TYPE(JSON_EXTRACT(p_args, '$."$args"')) = 'ARRAY' AND JSON_LENGTH(p_args, '$."$args"') > p_position THEN
        SET v_path = CONCAT('$."$args"[', p_position, ']');
    ELSE
        SET v_path = CONCAT(IF(JSON_CONTAINS_PATH(p_args, 'one', '$."$kwargs"'), '$."$kwargs".', '$.'), JSON_QUOTE(p_name));
    END IF;
    SET v_value = JSON_EXTRACT(p_args, v_path);
    CALL sqlq_size_limit('key bytes', v_most_bytes);
    IF LEFT(v_value, 1) = '"' THEN
        SET v_value = JSON_UNQUOTE(v_value);
        -- In hex, the test does not depend on a collation.
        IF LENGTH(v_value) <= v_most_bytes AND HEX(v_value) REGEXP '^([2-6].|7[0-9A-E])+$' THEN
            SET p_key = v_value;
        END IF;
    ELSEIF v_value REGEXP '^-?[0-9]{1,19}$' THEN
        IF CAST(v_value AS DECIMAL(20)) BETWEEN -9223372036854775808 AND 9223372036854775807 THEN
            SET p_key = CAST(v_value AS SIGNED);
        END IF;
    END IF;
END;
