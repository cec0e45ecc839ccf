-- sqlq_check_json(text, what, max_bytes, max_depth): refuses the call unless the text is null,
-- or a JSON object or array within the limits. `what` names the value in the error.
-- Locks: none.
DROP PROCEDURE IF EXISTS sqlq_check_json;
CREATE PROCEDURE sqlq_check_json(p_text LONGTEXT CHARSET utf8mb4, p_what VARCHAR(20), p_max_bytes INT, p_max_depth INT)
SQL SECURITY INVOKER BEGIN
    DECLARE EXIT HANDLER FOR 3157  -- MySQL raises this at its own limit on depth.
        CALL sqlq_refuse(CONCAT(p_what, ' are nested more than ', p_max_depth, ' levels deep'));
    IF LENGTH(p_text) > p_max_bytes THEN
        CALL sqlq_refuse(CONCAT(p_what, ' are larger than ', p_max_bytes, ' bytes'));
    ELSEIF NOT JSON_VALID(p_text) THEN
        -- MariaDB calls JSON invalid past 32 levels.
        CALL sqlq_refuse(CONCAT(p_what, ' are not valid JSON', IF(
            LENGTH(p_text) - LENGTH(REPLACE(REPLACE(p_text, '[', ''), '{', '')) < p_max_depth, '',
            CONCAT(', or are nested more than ', p_max_depth, ' levels deep'))));
    ELSEIF JSON_TYPE(p_text) NOT IN ('OBJECT', 'ARRAY', 'NULL') THEN
        CALL sqlq_refuse(CONCAT(p_what, ' must be a JSON object or array'));
    ELSEIF JSON_DEPTH(p_text) > p_max_depth THEN
        CALL sqlq_refuse(CONCAT(p_what, ' are nested more than ', p_max_depth, ' levels deep'));
    END IF;
END;
