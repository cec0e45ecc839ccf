-- CALL sqlq_put_schedule(name, schedule, task, args, options, catch_up, stored): adds or replaces a recurring task.
-- A new schedule, or a changed one, starts from now. A stored one must name a published task.
-- Locks: waits for the schedule's row.
DROP PROCEDURE IF EXISTS sqlq_put_schedule;
CREATE PROCEDURE sqlq_put_schedule(
    p_name LONGTEXT CHARSET utf8mb4, p_schedule LONGTEXT CHARSET utf8mb4, p_task LONGTEXT CHARSET utf8mb4,
    p_args LONGTEXT CHARSET utf8mb4, p_options LONGTEXT CHARSET utf8mb4, p_catch_up DOUBLE, p_stored BOOLEAN)
SQL SECURITY INVOKER BEGIN
    DECLARE v_now DATETIME(6) DEFAULT UTC_TIMESTAMP(6);
    DECLARE v_published, v_clashes BOOLEAN;
    DECLARE v_rule VARCHAR(100) DEFAULT 'a recurring task needs a name and a schedule, each';

    SELECT COUNT(*) INTO v_published FROM sqlq_tasks WHERE name = CAST(p_task AS BINARY);
    SELECT COUNT(*) INTO v_clashes FROM sqlq_schedules WHERE name = CAST(p_name AS BINARY) AND `stored` <> p_stored;
    IF v_clashes AND p_stored THEN
        SELECT COUNT(*) > 0 INTO v_clashes FROM sqlq_processes WHERE JSON_CONTAINS(schedules, JSON_QUOTE(p_name));
    END IF;
    CALL sqlq_check_name(p_name, v_rule);
    CALL sqlq_check_name(p_schedule, v_rule);
    IF p_catch_up < 0 THEN
        CALL sqlq_refuse('catch_up must be null, or zero or more seconds');
    ELSEIF p_stored AND NOT v_published THEN
        CALL sqlq_refuse('a stored schedule must name a task that supervise or migrate has published');
    ELSEIF v_clashes THEN
        CALL sqlq_refuse('a configured schedule and a stored one cannot share a name');
    END IF;
    CALL sqlq_check_args(p_args);
    CALL sqlq_check_options(p_options);
    IF JSON_CONTAINS_PATH(p_options, 'one', '$.wait', '$.run_at') THEN
        CALL sqlq_refuse('a recurring task takes neither "wait" nor "run_at"');
    ELSEIF JSON_CONTAINS_PATH(p_options, 'one', '$.after', '$.batch') THEN
        CALL sqlq_refuse('a recurring task takes neither "after" nor "batch"');
    ELSEIF JSON_CONTAINS_PATH(p_options, 'one', '$.expires_at') THEN
        CALL sqlq_refuse('a recurring task takes "expires_in", and not "expires_at"');
    END IF;
    /*M!101108 SET STATEMENT innodb_snapshot_isolation = OFF FOR */
    INSERT INTO sqlq_schedules (name, `stored`, schedule, task, args, options, catch_up, cursor_at)
    VALUES (p_name, p_stored, p_schedule, p_task, p_args, p_options, p_catch_up, v_now)
    ON DUPLICATE KEY UPDATE  -- cursor_at is set first, while the other columns are still the old ones.
        cursor_at = IF(schedule = CAST(p_schedule AS BINARY) AND `stored` = p_stored, cursor_at, GREATEST(cursor_at, v_now)),
        `stored` = p_stored, schedule = p_schedule, task = p_task, args = p_args, options = p_options, catch_up = p_catch_up,
        next_at = 0;
END;
