-- CALL sqlq_peek_at(process_id, options): does as sqlq_peek, for a call to sqlq_work_on with these options.
-- Locks: none.
DROP PROCEDURE IF EXISTS sqlq_peek_at;
CREATE PROCEDURE sqlq_peek_at(p_process_id BIGINT, p_options LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_position INT DEFAULT 0;
    DECLARE v_from, v_last_name VARBINARY(256);
    DECLARE v_queue VARBINARY(255);
    DECLARE v_min_priority, v_max_priority INT;
    DECLARE v_job_id BIGINT;
    DECLARE v_tasks, v_open LONGTEXT CHARSET utf8mb4;
    DECLARE v_suspects VARCHAR(40);
    DECLARE v_is_listed BOOLEAN;
    DECLARE CONTINUE HANDLER FOR NOT FOUND BEGIN END;

    CALL sqlq_task_filter(p_process_id, p_options, v_tasks, v_is_listed);
    SELECT suspects INTO v_suspects FROM sqlq_processes WHERE id = p_process_id;
    IF NOT v_suspects <=> 'never' THEN
        CALL sqlq_open_suspects(p_process_id, v_tasks, v_is_listed, 1, v_open);
        SET v_job_id = JSON_EXTRACT(v_open, '$[0][0]');
    END IF;
    patterns: WHILE v_job_id IS NULL AND NOT v_suspects <=> 'only' DO
        SET v_from = NULL, v_position = v_position + 1;
        SELECT first_name, last_name, min_priority, max_priority INTO v_from, v_last_name, v_min_priority, v_max_priority
        FROM sqlq_serves WHERE process_id = p_process_id AND position = v_position;
        IF v_from IS NULL THEN
            LEAVE patterns;
        END IF;
        queues: WHILE v_job_id IS NULL DO
            SET v_queue = NULL;
            SELECT queue INTO v_queue FROM sqlq_job_rows FORCE INDEX (to_serve)
            WHERE state = 'ready' AND queue >= v_from AND queue <= v_last_name
              /*!80000 AND LENGTH(task) > 0 */  -- A column that the index lacks keeps Oracle's MySQL from scanning all of it.
            ORDER BY queue LIMIT 1;
            IF v_queue IS NULL THEN
                LEAVE queues;
            END IF;
            SELECT id INTO v_job_id FROM sqlq_job_rows FORCE INDEX (to_serve)
            WHERE state = 'ready' AND queue = v_queue AND priority BETWEEN v_min_priority AND v_max_priority
              AND (v_tasks IS NULL OR (FIND_IN_SET(HEX(task), v_tasks) > 0) = v_is_listed AND NOT (needs_workflows AND FIND_IN_SET('-', v_tasks)))
              AND NOT EXISTS (SELECT 1 FROM sqlq_pauses WHERE queue = v_queue) LIMIT 1;
            SET v_from = CONCAT(v_queue, x'00');
        END WHILE;
    END WHILE;
    SELECT IF(v_job_id IS NULL, GREATEST(TIMESTAMPDIFF(MICROSECOND, UTC_TIMESTAMP(6), MIN(due_at)) / 1e6, 0), 0) AS wait
    FROM (SELECT MIN(expires_at) AS due_at FROM sqlq_slots UNION ALL SELECT MIN(due_at) FROM sqlq_notes
          UNION ALL SELECT MIN(due_at) FROM sqlq_overrides) next;
END;
