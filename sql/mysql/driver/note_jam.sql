-- CALL sqlq_note_jam(process_id, queue, priority): records that all of a worker's threads, or all of its event loop, wait for
-- other jobs. That counts for three seconds. Returns one row: servers, which is how many patterns of other live workers match
-- the queue and the priority, unless those workers are jammed too or the queue is paused.
-- Locks: waits for the process's row.
DROP PROCEDURE IF EXISTS sqlq_note_jam;
CREATE PROCEDURE sqlq_note_jam(p_process_id BIGINT, p_queue LONGTEXT CHARSET utf8mb4, p_priority INT)
SQL SECURITY INVOKER BEGIN
    DECLARE v_queue VARBINARY(255) DEFAULT p_queue;

    UPDATE sqlq_processes SET jammed_at = UTC_TIMESTAMP(6) WHERE id = p_process_id;
    SELECT COUNT(*) AS servers FROM sqlq_live_ranges s
    WHERE v_queue BETWEEN s.first_name AND s.last_name AND p_priority BETWEEN s.min_priority AND s.max_priority
      AND NOT s.suspects <=> 'only' AND (s.jammed_at > UTC_TIMESTAMP(6) - INTERVAL 3 SECOND) IS NOT TRUE
      AND v_queue NOT IN (SELECT queue FROM sqlq_pauses);
END;
