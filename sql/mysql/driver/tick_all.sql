-- CALL sqlq_tick_all(process_id, ticks): enqueues one tick each of many recurring tasks, and notes that it is done, all or none.
-- ticks is a JSON array with one object for each task, whose keys are name, tick_at, schedule, task, args, options and next_at.
-- A scheduler passes its own configured definition, since two releases overlap in a deploy. For a stored schedule it passes no task.
-- A tick is turned down if it is done, not yet due, or later than catch_up allows.
-- next_at says when to look at a stored schedule again, in whole seconds since 1970. It is kept even where the tick is
-- left out or turned down, unless the schedule's text has changed.
-- Returns a row for each tick that was enqueued: name and job_id.
-- Locks: waits for the schedules' rows, in the order given, then as sqlq_enqueue_all.
DROP PROCEDURE IF EXISTS sqlq_tick_all;
CREATE PROCEDURE sqlq_tick_all(p_process_id BIGINT, p_ticks LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_now DOUBLE DEFAULT TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6)) / 1e6;
    DECLARE v_started_at, v_tick_at DOUBLE;
    DECLARE v_tick, v_task, v_args, v_options, v_opening, v_last_opening, v_groups LONGTEXT CHARSET utf8mb4;
    DECLARE v_enqueued, v_ids LONGTEXT CHARSET utf8mb4;  -- These list the ticks that were enqueued, and their jobs.
    DECLARE v_repeats INT;
    DECLARE v_own, v_done BOOLEAN;
    DECLARE c_due CURSOR FOR
        SELECT JSON_OBJECT('name', given.name, 'tick_at', given.tick_at, 'schedule', given.schedule,
                           'task', given.task, 'args', given.args, 'options', given.options),
               given.tick_at, COALESCE(given.task, CONVERT(s.task USING utf8mb4)) AS job_task,
               IF(s.`stored`, s.args, given.args), IF(s.`stored`, s.options, given.options) AS job_options
        FROM JSON_TABLE(p_ticks, '$[*]' COLUMNS (
            name VARCHAR(256) CHARSET utf8mb4 PATH '$.name', tick_at DOUBLE PATH '$.tick_at',
            schedule VARCHAR(256) CHARSET utf8mb4 PATH '$.schedule', task VARCHAR(256) CHARSET utf8mb4 PATH '$.task',
            args LONGTEXT CHARSET utf8mb4 COLLATE utf8mb4_bin PATH '$.args',
            options LONGTEXT CHARSET utf8mb4 COLLATE utf8mb4_bin PATH '$.options')) given
        STRAIGHT_JOIN sqlq_schedules s FORCE INDEX (PRIMARY) ON s.name = CAST(given.name AS BINARY)
        WHERE given.tick_at > TIMESTAMPDIFF(MICROSECOND, '1970-01-01', s.cursor_at) / 1e6 AND given.tick_at <= v_now
          AND IF(s.`stored`, given.task IS NULL AND s.schedule = CAST(given.schedule AS BINARY), given.task IS NOT NULL)
          -- A tick is missed, rather than merely late, if it precedes the scheduler or is a minute old.
          AND (s.catch_up IS NULL OR v_now - given.tick_at <= GREATEST(s.catch_up, IF(given.tick_at >= v_started_at, 60, 0)))
        ORDER BY given.tick_at, job_task, CRC32(job_options) FOR UPDATE /*!80000 OF s */;
    DECLARE CONTINUE HANDLER FOR NOT FOUND SET v_done = TRUE;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN CALL sqlq_end_change(v_own, FALSE); RESIGNAL; END;

    CALL sqlq_begin_change(v_own);
    SELECT COUNT(given.name) - COUNT(DISTINCT CAST(given.name AS BINARY)) INTO v_repeats
    FROM JSON_TABLE(p_ticks, '$[*]' COLUMNS (name VARCHAR(256) CHARSET utf8mb4 PATH '$.name')) given;
    IF v_repeats THEN
        CALL sqlq_refuse('give each recurring task at most once in a call');
    END IF;
    SELECT TIMESTAMPDIFF(MICROSECOND, '1970-01-01', MAX(started_at)) / 1e6 INTO v_started_at
    FROM sqlq_processes WHERE id = p_process_id;
    SET p_ticks = IF(v_started_at IS NULL, '[]', p_ticks), v_done = FALSE;

    -- This reaches every given row, so that all the locks are taken in one order.
    UPDATE JSON_TABLE(p_ticks, '$[*]' COLUMNS (
        name VARCHAR(256) CHARSET utf8mb4 PATH '$.name', schedule VARCHAR(256) CHARSET utf8mb4 PATH '$.schedule',
        next_at BIGINT PATH '$.next_at')) given
    STRAIGHT_JOIN sqlq_schedules s FORCE INDEX (PRIMARY) ON s.name = CAST(given.name AS BINARY)
    SET s.next_at = IF(s.`stored` AND s.schedule = CAST(given.schedule AS BINARY), COALESCE(given.next_at, s.next_at), s.next_at);

    -- Ticks that differ only in their arguments share a group. GROUP_CONCAT would silently cut long arguments.
    OPEN c_due;
    FETCH c_due INTO v_tick, v_tick_at, v_task, v_args, v_options;
    WHILE NOT v_done DO
        SET v_opening = CONCAT(
                '{"task":', JSON_QUOTE(v_task), ',"options":', JSON_SET(
                    IF(JSON_TYPE(v_options) = 'OBJECT', v_options, '{}'), '$.run_at',
                    DATE_FORMAT(TIMESTAMP '1970-01-01 00:00:00' + INTERVAL FLOOR(v_tick_at) SECOND, '%Y-%m-%dT%TZ')),
                ',"args":['),
            v_groups = CONCAT(
                CASE WHEN v_last_opening IS NULL THEN v_opening
                     WHEN CAST(v_opening AS BINARY) = CAST(v_last_opening AS BINARY) THEN CONCAT(v_groups, ',')
                     ELSE CONCAT(v_groups, ']},', v_opening) END,
                JSON_QUOTE(COALESCE(v_args, '[]'))),
            v_enqueued = CONCAT_WS(',', v_enqueued, v_tick), v_last_opening = v_opening;
        FETCH c_due INTO v_tick, v_tick_at, v_task, v_args, v_options;
    END WHILE;
    CLOSE c_due;

    IF v_last_opening IS NOT NULL THEN
        CALL sqlq_insert_batches(CONCAT('[', v_groups, ']}]'), v_ids);
        SET v_enqueued = CONCAT('[', v_enqueued, ']');
        UPDATE JSON_TABLE(v_enqueued, '$[*]' COLUMNS (
            position FOR ORDINALITY, name VARCHAR(256) CHARSET utf8mb4 PATH '$.name', tick_at DOUBLE PATH '$.tick_at',
            schedule VARCHAR(256) CHARSET utf8mb4 PATH '$.schedule', task VARCHAR(256) CHARSET utf8mb4 PATH '$.task',
            args LONGTEXT CHARSET utf8mb4 COLLATE utf8mb4_bin PATH '$.args',
            options LONGTEXT CHARSET utf8mb4 COLLATE utf8mb4_bin PATH '$.options')) ticked
        STRAIGHT_JOIN sqlq_schedules s FORCE INDEX (PRIMARY) ON s.name = CAST(ticked.name AS BINARY)
        SET s.cursor_at = TIMESTAMP '1970-01-01 00:00:00' + INTERVAL ROUND(ticked.tick_at * 1e6) MICROSECOND,
            s.last_run_at = TIMESTAMP '1970-01-01 00:00:00' + INTERVAL ROUND(ticked.tick_at * 1e6) MICROSECOND,
            s.last_job_id = JSON_EXTRACT(v_ids, CONCAT('$[', ticked.position - 1, ']')),
            s.schedule = ticked.schedule, s.task = COALESCE(CAST(ticked.task AS BINARY), s.task),
            s.args = IF(s.`stored`, s.args, ticked.args), s.options = IF(s.`stored`, s.options, ticked.options);
    END IF;
    CALL sqlq_end_change(v_own, TRUE);
    SELECT ticked.name, CAST(JSON_EXTRACT(v_ids, CONCAT('$[', ticked.position - 1, ']')) AS SIGNED) AS job_id
    FROM JSON_TABLE(v_enqueued, '$[*]' COLUMNS (position FOR ORDINALITY, name VARCHAR(255) CHARSET utf8mb4 PATH '$.name')) ticked;
END;
