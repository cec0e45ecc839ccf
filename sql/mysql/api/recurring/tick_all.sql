-- CALL sqlq_tick_all(process_id, ticks): enqueues one tick each of many recurring tasks, and notes that it is done, all or none.
-- ticks is a JSON array with one object for each task, whose keys are name, tick_at, schedule, task, args, options and next_at.
-- A scheduler passes its own configured definition, since two releases overlap in a deploy. For a stored schedule it passes no task.
-- A tick is turned down if it is done, not yet due, or later than catch_up allows.
-- next_at says when to look at a stored schedule again, in whole seconds since 1970. It is kept even where the tick is
-- left out or turned down, unless the schedule's text has changed.
-- Returns a row for each tick that was enqueued: name and job_id.
-- Locks: as sqlq_enqueue_ticks.
DROP PROCEDURE IF EXISTS sqlq_tick_all;
CREATE PROCEDURE sqlq_tick_all(p_process_id BIGINT, p_ticks LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_enqueued, v_ids LONGTEXT CHARSET utf8mb4;
    CALL sqlq_enqueue_ticks(p_process_id, p_ticks, v_enqueued, v_ids);
    SELECT ticked.name, CAST(JSON_EXTRACT(v_ids, CONCAT('$[', ticked.position - 1, ']')) AS SIGNED) AS job_id
    FROM JSON_TABLE(v_enqueued, '$[*]' COLUMNS (position FOR ORDINALITY, name VARCHAR(255) CHARSET utf8mb4 PATH '$.name')) ticked;
END;
