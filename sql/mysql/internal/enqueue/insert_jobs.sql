-- sqlq_insert_jobs(task, args, args_list, options, OUT ids): sqlq_insert_group, for jobs with no options of their own.
-- The commonest call is made here instead, since a procedure takes time for each of its variables and statements:
-- one job with no options, whose name and arguments are far below the limits, and whose task has no key to read or take.
-- Locks: as sqlq_insert_group.
DROP PROCEDURE IF EXISTS sqlq_insert_jobs;
CREATE PROCEDURE sqlq_insert_jobs(
    p_task LONGTEXT CHARSET utf8mb4, p_args LONGTEXT CHARSET utf8mb4, p_args_list LONGTEXT CHARSET utf8mb4,
    p_options LONGTEXT CHARSET utf8mb4, OUT p_ids LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    CALL sqlq_insert_group(p_task, p_args, p_args_list, NULL, p_options, p_ids);
END;
