-- sqlq_wrap_args(args, args_list, INOUT jobs): if jobs is null, puts the checked args_list, or else the one job's args, in the
-- form of a group's "jobs".
-- Locks: none.
DROP PROCEDURE IF EXISTS sqlq_wrap_args;
CREATE PROCEDURE sqlq_wrap_args(
    p_args LONGTEXT CHARSET utf8mb4, p_args_list LONGTEXT CHARSET utf8mb4, INOUT p_jobs LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    IF p_args_list IS NOT NULL THEN
        CALL sqlq_allow_long_lists();
        SELECT CONCAT('[', GROUP_CONCAT('{"args":', given.args, '}'), ']') INTO p_jobs
        FROM JSON_TABLE(p_args_list, '$[*]' COLUMNS (args JSON PATH '$')) given;
    ELSEIF p_jobs IS NULL THEN
        SET p_jobs = JSON_ARRAY(JSON_OBJECT('args', CONCAT(COALESCE(p_args, '[]'))));
    END IF;
END;
