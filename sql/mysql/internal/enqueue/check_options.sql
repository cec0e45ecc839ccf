-- sqlq_check_options(INOUT options): refuses the call unless the text is null, or an object of valid enqueue options, and
-- names the bad one.
-- MySQL: leaves the options that are set.
-- Locks: none.
DROP PROCEDURE IF EXISTS sqlq_check_options;
CREATE PROCEDURE sqlq_check_options(INOUT p_options LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_options_bytes, v_options_depth INT;

    -- Calls take time, and an object this small and shallow is far below both limits.
    IF NOT (LENGTH(p_options) < 1000 AND LENGTH(p_options) - LENGTH(REPLACE(REPLACE(p_options, '[', ''), '{', '')) < 5
            AND LEFT(p_options, 1) = '{' AND JSON_VALID(p_options)) THEN
        CALL sqlq_size_limit('options bytes', v_options_bytes);
        CALL sqlq_size_limit('options depth', v_options_depth);
        CALL sqlq_check_json(p_options, 'options', v_options_bytes, v_options_depth);
    END IF;
    IF LOCATE('\\u0000', REPLACE(p_options, '\\\\', '')) > 0 THEN
        CALL sqlq_refuse('options must not contain a NUL character');
    ELSEIF JSON_TYPE(p_options) = 'ARRAY' AND JSON_LENGTH(p_options) > 0 THEN
        CALL sqlq_refuse('options must be a JSON object');
    END IF;
    CALL sqlq_check_option_values(p_options);
END;
