-- CALL sqlq_peek(process_id): whether sqlq_work has anything to do for this worker. Returns one row: wait, which is
-- 0 for now, the seconds until a slot expires, or null. Writes nothing.
-- Locks: none.
DROP PROCEDURE IF EXISTS sqlq_peek;
CREATE PROCEDURE sqlq_peek(p_process_id BIGINT)
SQL SECURITY INVOKER BEGIN
    DECLARE v_position INT DEFAULT 0;
    DECLARE v_from, v_last_name VARBINARY(256);
    DECLARE v_queue VARBINARY(255);
    DECLARE v_min_priority, v_max_priority INT;
    DECLARE v_job_id BIGINT;
    DECLARE CONTINUE HANDLER FOR NOT FOUND BEGIN END;

    CALL sqlq_next_suspect(p_process_id, v_job_id);
    patterns: WHILE v_job_id IS NULL DO
        SET v_from = NULL, v_position = v_position + 1;
        SELECT first_name, last_name, min_priority, max_priority INTO v_from, v_last_name, v_min_priority, v_max_priority
        FROM sqlq_serves WHERE process_id = p_process_id AND position = v_position;
        IF v_from IS NULL THEN
            LEAVE patterns;
        END IF;
        queues: WHILE v_job_id IS NULL DO
            SET v_queue = NULL;
            SELECT queue INTO v_queue FROM sqlq_job_rows FORCE INDEX (to_claim)
            WHERE state = 'ready' AND queue >= v_from AND queue <= v_last_name ORDER BY queue LIMIT 1;
            IF v_queue IS NULL THEN
                LEAVE queues;
            END IF;
            SELECT id INTO v_job_id FROM sqlq_job_rows FORCE INDEX (to_claim)
            WHERE state = 'ready' AND queue = v_queue AND priority BETWEEN v_min_priority AND v_max_priority
              AND NOT EXISTS (SELECT 1 FROM sqlq_pauses WHERE queue = v_queue) LIMIT 1;
            SET v_from = CONCAT(v_queue, x'00');
        END WHILE;
    END WHILE;
    SELECT IF(v_job_id IS NULL, GREATEST(TIMESTAMPDIFF(MICROSECOND, UTC_TIMESTAMP(6), MIN(expires_at)) / 1e6, 0), 0) AS wait
    FROM sqlq_slots;
END;
