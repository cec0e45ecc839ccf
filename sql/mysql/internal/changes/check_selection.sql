-- sqlq_check_selection(INOUT selection): leaves the filters that are set, or refuses the call and names the bad one.
-- Locks: none.
DROP PROCEDURE IF EXISTS sqlq_check_selection;
CREATE PROCEDURE sqlq_check_selection(INOUT p_selection LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_names, v_name, v_value LONGTEXT CHARSET utf8mb4;
    DECLARE v_index INT DEFAULT 0;

    IF NOT IF(JSON_VALID(p_selection), JSON_TYPE(p_selection) = 'OBJECT', FALSE) THEN
        CALL sqlq_refuse('the selection must be a JSON object');
    ELSEIF LOCATE('\\u0000', REPLACE(p_selection, '\\\\', '')) > 0 THEN
        CALL sqlq_refuse('the selection must not contain a NUL character');
    END IF;
    SET v_names = JSON_KEYS(p_selection);

    WHILE v_index < JSON_LENGTH(v_names) DO
        SET v_name = JSON_UNQUOTE(JSON_EXTRACT(v_names, CONCAT('$[', v_index, ']'))), v_index = v_index + 1, v_value = NULL;
        IF CAST(v_name AS BINARY) IN ('state', 'queue', 'task') THEN
            SET v_value = JSON_EXTRACT(p_selection, CONCAT('$.', v_name));
        END IF;
        IF v_value IS NULL THEN
            CALL sqlq_refuse(CONCAT('unknown filter "', LEFT(v_name, 60), '"'));
        ELSEIF JSON_TYPE(v_value) = 'NULL' THEN
            SET p_selection = JSON_REMOVE(p_selection, CONCAT('$.', v_name));
        ELSEIF JSON_TYPE(v_value) <> 'STRING' THEN
            CALL sqlq_refuse(CONCAT('filter "', v_name, '" must be text'));
        ELSEIF v_name = 'state' AND CAST(JSON_UNQUOTE(v_value) AS BINARY) NOT IN (
            'scheduled', 'ready', 'blocked', 'claimed', 'finished', 'failed', 'cancelled'
        ) THEN
            CALL sqlq_refuse(CONCAT('unknown state "', LEFT(JSON_UNQUOTE(v_value), 60), '"'));
        END IF;
    END WHILE;
END;
