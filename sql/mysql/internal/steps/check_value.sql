-- sqlq_check_value(text, what): refuses the call unless the text is null, or any JSON value of the size that arguments may have.
-- Locks: none.
DROP PROCEDURE IF EXISTS sqlq_check_value;
CREATE PROCEDURE sqlq_check_value(p_text LONGTEXT CHARSET utf8mb4, p_what VARCHAR(20))
SQL SECURITY INVOKER BEGIN
    DECLARE v_most_bytes INT;
    DECLARE EXIT HANDLER FOR 3157 CALL sqlq_refuse(CONCAT(p_what, ' is not valid JSON'));  -- MySQL raises this at its limit on depth.

    CALL sqlq_size_limit('args bytes', v_most_bytes);
    IF LENGTH(p_text) > v_most_bytes THEN
        CALL sqlq_refuse(CONCAT(p_what, ' is larger than ', v_most_bytes, ' bytes'));
    ELSEIF NOT JSON_VALID(p_text) THEN
        CALL sqlq_refuse(CONCAT(p_what, ' is not valid JSON'));
    END IF;
END;
