-- sqlq_check_entry(kind, state, value): refuses an entry of sqlq_save_steps whose state or value does not suit its kind.
-- Locks: none.
DROP PROCEDURE IF EXISTS sqlq_check_entry;
CREATE PROCEDURE sqlq_check_entry(p_kind VARCHAR(20) CHARSET ascii, p_state VARBINARY(80), p_value LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_limit, v_names INT;

    IF p_state IS NOT NULL THEN
        IF p_kind NOT IN ('step', 'join') OR p_state NOT IN ('done', 'failed') THEN
            CALL sqlq_refuse('a "state" is for a step or a join, and must be "done" or "failed"');
        END IF;
    ELSEIF p_kind = 'progress' THEN
        CALL sqlq_size_limit('progress bytes', v_limit);
        IF LENGTH(p_value) > v_limit THEN
            CALL sqlq_refuse(CONCAT('the progress is larger than ', v_limit, ' bytes'));
        END IF;
    END IF;
    IF p_state IS NULL AND NOT JSON_VALID(p_value) THEN
        CALL sqlq_refuse('a value is not valid JSON');
    ELSEIF p_state IS NULL AND p_kind = 'join' THEN
        CALL sqlq_read_ids(p_value);
    ELSEIF p_kind = 'receive_any' THEN
        CALL sqlq_size_limit('awaited signals', v_limit);
        SELECT COUNT(*) INTO v_names FROM JSON_TABLE(p_value, '$[*]' COLUMNS (name JSON PATH '$')) given WHERE JSON_TYPE(name) = 'STRING';
        IF (JSON_TYPE(p_value) = 'ARRAY' AND v_names = JSON_LENGTH(p_value) AND v_names BETWEEN 1 AND v_limit) IS NOT TRUE THEN
            CALL sqlq_refuse(CONCAT('the "value" of a receive_any must be a JSON array of 1 to ', v_limit, ' names'));
        END IF;
    END IF;
END;
