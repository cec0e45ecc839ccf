-- sqlq_note_jam(process_id, queue, priority): records that all of a worker's threads, or all of its event loop, wait for
-- other jobs. That counts for three seconds. Returns one row: servers, which is how many patterns of other live workers match
-- the queue and the priority, unless those workers are jammed too or the queue is paused.
-- Locks: waits for the process's row.
CREATE OR REPLACE FUNCTION sqlq_note_jam(p_process_id bigint, p_queue text, p_priority integer, OUT servers bigint)
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    UPDATE sqlq_processes SET jammed_at = sqlq_now() WHERE id = p_process_id;
    SELECT count(*) INTO servers FROM sqlq_live_ranges() s
    WHERE p_queue BETWEEN s.first_name AND s.last_name AND p_priority BETWEEN s.min_priority AND s.max_priority
      AND s.suspects IS DISTINCT FROM 'only' AND (s.jammed_at > sqlq_now() - interval '3 s') IS NOT TRUE
      AND p_queue NOT IN (SELECT queue FROM sqlq_pauses);
END $$;
