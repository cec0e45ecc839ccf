-- sqlq_check_args_list(args_list): refuses the call unless each element is a string that holds valid arguments.
-- Locks: none.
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
