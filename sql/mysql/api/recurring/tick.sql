-- CALL sqlq_tick(process_id, name, tick_at, schedule, task, args, options): enqueues one tick of a recurring task and
-- advances its cursor, together or not at all. A scheduler passes its own configured definition, since two releases
-- overlap in a deploy; for a stored schedule it passes a null task.
-- Returns one row: job_id, which is null if the tick is done, not yet due, or later than catch_up allows.
-- Locks: as sqlq_enqueue_ticks.
DROP PROCEDURE IF EXISTS sqlq_tick;
CREATE PROCEDURE sqlq_tick(
    p_process_id BIGINT, p_name TEXT CHARSET utf8mb4, p_tick_at DOUBLE, p_schedule TEXT CHARSET utf8mb4,
    p_task LONGTEXT CHARSET utf8mb4, p_args LONGTEXT CHARSET utf8mb4, p_options LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_enqueued, v_ids LONGTEXT CHARSET utf8mb4;
    DECLARE v_job_id BIGINT;
    CALL sqlq_enqueue_ticks(p_process_id, JSON_ARRAY(JSON_OBJECT(
        'name', p_name, 'tick_at', p_tick_at, 'schedule', p_schedule, 'task', p_task, 'args', p_args, 'options', p_options
    )), v_enqueued, v_ids);
    SET v_job_id = JSON_EXTRACT(v_ids, '$[0]');
    SELECT v_job_id AS job_id;
END;
