-- sqlq_check_args_list(args_list): refuses the call unless each element is a string that holds valid arguments.
-- Locks: none.
DROP PROCEDURE IF EXISTS sqlq_check_args_list;
CREATE PROCEDURE sqlq_check_args_list(p_args_list LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_bad_count INT;
    DECLARE v_bad_args LONGTEXT CHARSET utf8mb4;
    DECLARE EXIT HANDLER FOR 3157 CALL sqlq_refuse('arguments are nested more than 30 levels deep');

    IF JSON_LENGTH(p_args_list) > 10000 THEN
        CALL sqlq_refuse('a batch holds at most 10000 jobs');
    END IF;
    SELECT COUNT(*), MAX(given.args) INTO v_bad_count, v_bad_args
    FROM JSON_TABLE(p_args_list, '$[*]' COLUMNS (args LONGTEXT CHARSET utf8mb4 PATH '$')) given
    WHERE CASE WHEN given.args IS NULL OR LENGTH(given.args) > 2097152 OR NOT JSON_VALID(given.args) THEN TRUE
               ELSE JSON_TYPE(given.args) NOT IN ('OBJECT', 'ARRAY', 'NULL') OR JSON_DEPTH(given.args) > 30 END;
    IF v_bad_count > 0 THEN
        CALL sqlq_check_json(v_bad_args, 'arguments', 2097152, 30);
        CALL sqlq_refuse('each element of "args" must be a string that holds JSON');
    END IF;
END;
