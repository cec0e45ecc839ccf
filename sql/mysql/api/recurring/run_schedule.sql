-- CALL sqlq_run_schedule(name, task, args, options): enqueues a recurring task once, now, and records that as its last run.
-- Its ticks stay as they are. With a null task it uses the definition that the database has. A name that is new gets a row
-- with an empty schedule, so that its ticks still start from when a scheduler first puts it.
-- Returns one row: job_id, which is null if there is no definition.
-- Locks: waits for the schedule's row, then as an enqueue.
DROP PROCEDURE IF EXISTS sqlq_run_schedule;
CREATE PROCEDURE sqlq_run_schedule(
    p_name TEXT CHARSET utf8mb4, p_task LONGTEXT CHARSET utf8mb4, p_args LONGTEXT CHARSET utf8mb4, p_options LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_job_id BIGINT;
    DECLARE v_own BOOLEAN;
    DECLARE CONTINUE HANDLER FOR NOT FOUND BEGIN END;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN CALL sqlq_end_change(v_own, FALSE); RESIGNAL; END;

    CALL sqlq_begin_change(v_own);
    IF p_task IS NULL THEN
        SELECT CONVERT(task USING utf8mb4), args, options INTO p_task, p_args, p_options FROM sqlq_schedules
        WHERE name = CAST(p_name AS BINARY) AND schedule <> '' FOR UPDATE;
    ELSE
        INSERT INTO sqlq_schedules (name, `stored`, schedule, task, cursor_at) VALUES (p_name, FALSE, '', p_task, UTC_TIMESTAMP(6))
        ON DUPLICATE KEY UPDATE name = name;
    END IF;
    IF p_task IS NOT NULL THEN
        CALL sqlq_insert_jobs(p_task, p_args, NULL, p_options, v_job_id);
        UPDATE sqlq_schedules SET last_run_at = UTC_TIMESTAMP(6), last_job_id = v_job_id WHERE name = CAST(p_name AS BINARY);
    END IF;
    CALL sqlq_end_change(v_own, TRUE);
    SELECT v_job_id AS job_id;
END;
