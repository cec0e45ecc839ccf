-- CALL sqlq_tick(process_id, name, tick_at, schedule, task, args, options): enqueues one tick of a recurring task and
-- advances its cursor, together or not at all. A scheduler passes its own configured definition, since two releases
-- overlap in a deploy; for a stored schedule it passes a null task.
-- Returns one row: job_id, which is null if the tick is done, not yet due, or later than catch_up allows.
-- Locks: waits for the schedule's row, then as sqlq_insert_jobs.
DROP PROCEDURE IF EXISTS sqlq_tick;
CREATE PROCEDURE sqlq_tick(
    p_process_id BIGINT, p_name TEXT CHARSET utf8mb4, p_tick_at DOUBLE, p_schedule TEXT CHARSET utf8mb4,
    p_task LONGTEXT CHARSET utf8mb4, p_args LONGTEXT CHARSET utf8mb4, p_options LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_now DATETIME(6) DEFAULT UTC_TIMESTAMP(6);
    DECLARE v_tick_at DATETIME(6) DEFAULT TIMESTAMP '1970-01-01 00:00:00' + INTERVAL ROUND(p_tick_at * 1e6) MICROSECOND;
    DECLARE v_name VARBINARY(255) DEFAULT p_name;
    DECLARE v_started_at DATETIME(6);
    DECLARE v_job_id BIGINT;
    DECLARE v_own, v_due BOOLEAN;
    DECLARE CONTINUE HANDLER FOR NOT FOUND BEGIN END;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN CALL sqlq_end(v_own, FALSE); RESIGNAL; END;

    CALL sqlq_begin(v_own);
    SELECT started_at INTO v_started_at FROM sqlq_processes WHERE id = p_process_id;
    SELECT TRUE, IF(`stored`, CONVERT(task USING utf8mb4), p_task), IF(`stored`, args, p_args), IF(`stored`, options, p_options)
    INTO v_due, p_task, p_args, p_options FROM sqlq_schedules
    WHERE name = v_name AND v_started_at IS NOT NULL AND v_tick_at > cursor_at AND v_tick_at <= v_now
      AND IF(`stored`, p_task IS NULL AND schedule = CAST(p_schedule AS BINARY), p_task IS NOT NULL)
      -- A tick is missed, rather than merely late, if it precedes the scheduler or is a minute old.
      AND (catch_up IS NULL OR TIMESTAMPDIFF(MICROSECOND, v_tick_at, v_now) / 1e6
           <= GREATEST(catch_up, IF(v_tick_at >= v_started_at, 60, 0)))
    FOR UPDATE;
    IF v_due THEN
        CALL sqlq_insert_jobs(p_task, p_args, NULL, JSON_SET(
            IF(JSON_TYPE(p_options) = 'OBJECT', p_options, '{}'), '$.run_at', DATE_FORMAT(v_tick_at, '%Y-%m-%dT%TZ')), v_job_id);
        UPDATE sqlq_schedules
        SET cursor_at = v_tick_at, last_run_at = v_tick_at, last_job_id = v_job_id,
            schedule = p_schedule, task = p_task, args = p_args, options = p_options
        WHERE name = v_name;
    END IF;
    CALL sqlq_end(v_own, TRUE);
    SELECT v_job_id AS job_id;
END;
