-- CALL sqlq_add_schedule(name, schedule, task, args, options, catch_up): stores a recurring task, or replaces it.
-- Locks: as sqlq_put_schedule.
DROP PROCEDURE IF EXISTS sqlq_add_schedule;
CREATE PROCEDURE sqlq_add_schedule(
    p_name LONGTEXT CHARSET utf8mb4, p_schedule LONGTEXT CHARSET utf8mb4, p_task LONGTEXT CHARSET utf8mb4,
    p_args LONGTEXT CHARSET utf8mb4, p_options LONGTEXT CHARSET utf8mb4, p_catch_up DOUBLE)
SQL SECURITY INVOKER BEGIN
    CALL sqlq_put_schedule(p_name, p_schedule, p_task, p_args, p_options, p_catch_up, TRUE);
END;
