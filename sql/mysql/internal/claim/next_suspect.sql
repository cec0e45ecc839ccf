-- sqlq_next_suspect(process_id, OUT job_id): the crash suspect that this worker should run alone, if it holds no job.
-- Locks: none.
DROP PROCEDURE IF EXISTS sqlq_next_suspect;
CREATE PROCEDURE sqlq_next_suspect(p_process_id BIGINT, OUT p_job_id BIGINT)
SQL SECURITY INVOKER BEGIN
    DECLARE v_any BOOLEAN;
    DECLARE CONTINUE HANDLER FOR NOT FOUND BEGIN END;
    SET p_job_id = NULL;
    -- Suspects are found by the line that they wait in, as an index on wait_kind would slow every enqueue here.
    SELECT TRUE INTO v_any FROM sqlq_job_rows FORCE INDEX (to_promote) WHERE waits_on = 'empty worker' LIMIT 1;
    IF v_any THEN
        SELECT j.id INTO p_job_id
        FROM sqlq_job_rows j FORCE INDEX (to_promote), sqlq_serves s
        WHERE j.waits_on = 'empty worker' AND s.process_id = p_process_id
          AND j.queue BETWEEN s.first_name AND s.last_name AND j.priority BETWEEN s.min_priority AND s.max_priority
          AND j.queue NOT IN (SELECT queue FROM sqlq_pauses)
          AND NOT EXISTS (
              SELECT 1 FROM sqlq_job_rows FORCE INDEX (to_claim) WHERE state = 'claimed' AND process_id = p_process_id)
        ORDER BY j.priority, j.id LIMIT 1;
    END IF;
END;
