-- sqlq_check_selection(INOUT selection): checks the filters of a selection, and names the bad one, if there is one.
-- MySQL: it refuses the call, or else leaves the filters that are set.
-- Locks: none.
DROP PROCEDURE IF EXISTS sqlq_check_selection;
CREATE PROCEDURE sqlq_check_selection(INOUT p_selection LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_names, v_name, v_value LONGTEXT CHARSET utf8mb4;
    DECLARE v_wanted VARCHAR(20) CHARSET ascii;
    DECLARE v_index INT DEFAULT 0;
    DECLARE v_any_is_bad BOOLEAN;

    IF NOT IF(JSON_VALID(p_selection), JSON_TYPE(p_selection) = 'OBJECT', FALSE) THEN
        CALL sqlq_refuse('the selection must be a JSON object');
    ELSEIF LOCATE('\\u0000', REPLACE(p_selection, '\\\\', '')) > 0 THEN
        CALL sqlq_refuse('the selection must not contain a NUL character');
    END IF;
    SET v_names = JSON_KEYS(p_selection);

    WHILE v_index < JSON_LENGTH(v_names) DO
        SET v_name = JSON_UNQUOTE(JSON_EXTRACT(v_names, CONCAT('$[', v_index, ']'))), v_index = v_index + 1, v_value = NULL;
        SET v_wanted = CASE WHEN CAST(v_name AS BINARY) IN ('state', 'queue', 'task', 'error', 'error_class', 'text', 'waits_on') THEN 'text'
                            WHEN CAST(v_name AS BINARY) IN ('batch', 'since', 'until') THEN 'a number'
                            WHEN CAST(v_name AS BINARY) IN ('args', 'positions') THEN 'an object'
                            WHEN CAST(v_name AS BINARY) = 'ids' THEN 'an array of ids' END;
        IF v_wanted IS NOT NULL THEN
            SET v_value = JSON_EXTRACT(p_selection, CONCAT('$.', v_name));
        END IF;
        IF v_value IS NULL THEN
            CALL sqlq_refuse(CONCAT('unknown filter "', LEFT(v_name, 60), '"'));
        ELSEIF JSON_TYPE(v_value) = 'NULL' THEN
            SET p_selection = JSON_REMOVE(p_selection, CONCAT('$.', v_name));
        ELSEIF v_name = 'ids' THEN
            CALL sqlq_unquote_ids(v_value);
            IF v_value IS NULL THEN
                CALL sqlq_refuse('filter "ids" must be an array of ids');
            END IF;
        ELSEIF v_name = 'batch' AND v_value REGEXP '^"[1-9][0-9]{0,17}"$' THEN
            DO 0;  -- An id may be in quotes.
        ELSEIF v_wanted <> (CASE JSON_TYPE(v_value) WHEN 'STRING' THEN 'text' WHEN 'OBJECT' THEN 'an object' WHEN 'BOOLEAN' THEN ''
                            WHEN 'ARRAY' THEN '' ELSE 'a number' END) THEN
            CALL sqlq_refuse(CONCAT('filter "', v_name, '" must be ', v_wanted));
        ELSEIF v_name = 'state' AND CAST(JSON_UNQUOTE(v_value) AS BINARY) NOT IN (
            'scheduled', 'ready', 'blocked', 'claimed', 'finished', 'failed', 'cancelled'
        ) THEN
            CALL sqlq_refuse(CONCAT('unknown state "', LEFT(JSON_UNQUOTE(v_value), 60), '"'));
        ELSEIF v_name = 'args' THEN
            SELECT COUNT(*) > 20 OR MAX(IF(LOCATE('"', name) OR LOCATE('\\', name), TRUE,
                                           JSON_TYPE(JSON_EXTRACT(v_value, CONCAT('$."', name, '"'))) IN ('OBJECT', 'ARRAY')))
            INTO v_any_is_bad FROM JSON_TABLE(JSON_KEYS(v_value), '$[*]' COLUMNS (name TEXT CHARSET utf8mb4 PATH '$')) given;
            IF v_any_is_bad THEN
                CALL sqlq_refuse('filter "args" must be an object of up to 20 plain names and single values');
            END IF;
        END IF;
    END WHILE;
END;
