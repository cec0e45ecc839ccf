-- sqlq_check_json(text, what, max_bytes, max_depth): refuses the call unless the text is null, or a JSON object or array
-- within the limits. `what` names the value in the error.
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

-- sqlq_check_args(args): refuses the call unless the text is null, or valid arguments.
DROP PROCEDURE IF EXISTS sqlq_check_args;
CREATE PROCEDURE sqlq_check_args(p_args LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_bytes, v_depth INT;
    CALL sqlq_size_limit('args bytes', v_bytes);
    CALL sqlq_size_limit('args depth', v_depth);
    CALL sqlq_check_json(p_args, 'arguments', v_bytes, v_depth);
END;

-- sqlq_check_args_list(args_list): refuses the call unless each element is a string that holds valid arguments.
DROP PROCEDURE IF EXISTS sqlq_check_args_list;
CREATE PROCEDURE sqlq_check_args_list(p_args_list LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_bad_count, v_bytes, v_depth INT;
    DECLARE v_bad_args LONGTEXT CHARSET utf8mb4;
    DECLARE EXIT HANDLER FOR 3157  -- MySQL raises this at its own limit on depth.
        CALL sqlq_refuse(CONCAT('arguments are nested more than ', v_depth, ' levels deep'));

    CALL sqlq_size_limit('args bytes', v_bytes);
    CALL sqlq_size_limit('args depth', v_depth);
    SELECT COUNT(*), MAX(given.args) INTO v_bad_count, v_bad_args
    FROM JSON_TABLE(p_args_list, '$[*]' COLUMNS (args LONGTEXT CHARSET utf8mb4 PATH '$')) given
    WHERE CASE WHEN given.args IS NULL OR LENGTH(given.args) > v_bytes OR NOT JSON_VALID(given.args) THEN TRUE
               ELSE JSON_TYPE(given.args) NOT IN ('OBJECT', 'ARRAY', 'NULL') OR JSON_DEPTH(given.args) > v_depth END;
    IF v_bad_count > 0 THEN
        CALL sqlq_check_args(v_bad_args);
        CALL sqlq_refuse('each element of "args" must be a string that holds JSON');
    END IF;
END;
