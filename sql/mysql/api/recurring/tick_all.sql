-- CALL sqlq_tick_all(process_id, ticks): does as sqlq_tick for many recurring tasks, all or none.
-- ticks is a JSON array with one object for each task, whose keys are sqlq_tick's other parameters and next_at.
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
