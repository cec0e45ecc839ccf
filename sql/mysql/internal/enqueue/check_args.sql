-- sqlq_check_args(args): refuses the call unless the text is null, or valid arguments.
-- Locks: none.
DROP PROCEDURE IF EXISTS sqlq_check_args;
CREATE PROCEDURE sqlq_check_args(p_args LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_bytes, v_depth INT;
    CALL sqlq_size_limit('args bytes', v_bytes);
    CALL sqlq_size_limit('args depth', v_depth);
    CALL sqlq_check_json(p_args, 'arguments', v_bytes, v_depth);
END;
