-- sqlq_store_step(job_id, kind, name, state, value, wait, OUT answer, OUT stored, OUT is_progress): stores a step or a wait unless its name is
-- taken or the job has reached its limits. A wait that is already there takes the entry's signals, jobs or state, since the job's
-- code may have changed. A wait for signals then ends if one of them or its timeout has come.
-- MySQL: the answer is that of sqlq_save_steps, and stored is the step's value.
-- Locks: the caller holds the job.
DROP PROCEDURE IF EXISTS sqlq_store_step;
CREATE PROCEDURE sqlq_store_step(
    p_job_id BIGINT, p_kind VARCHAR(20) CHARSET ascii, p_name VARBINARY(255), p_state VARCHAR(10) CHARSET ascii, p_value LONGTEXT CHARSET utf8mb4,
    p_wait DOUBLE, OUT p_answer VARCHAR(10) CHARSET ascii, OUT p_stored LONGTEXT CHARSET utf8mb4, OUT p_is_progress BOOLEAN)
SQL SECURITY INVOKER BEGIN
    DECLARE v_now DATETIME(6) DEFAULT UTC_TIMESTAMP(6);
    DECLARE v_due_at DATETIME(6);
    DECLARE v_kind VARCHAR(20) CHARSET ascii;
    DECLARE v_steps, v_most_steps, v_most_bytes, v_longest_wait INT;
    DECLARE v_bytes, v_awaited_id BIGINT;
    DECLARE v_received LONGTEXT CHARSET utf8mb4;
    DECLARE CONTINUE HANDLER FOR NOT FOUND BEGIN END;

    CALL sqlq_size_limit('steps', v_most_steps);
    CALL sqlq_size_limit('step bytes', v_most_bytes);
    SELECT l.steps, l.step_bytes, s.kind, s.state, s.value, s.due_at INTO v_steps, v_bytes, v_kind, p_answer, p_stored, v_due_at
    FROM sqlq_long_jobs l LEFT JOIN sqlq_steps s ON s.job_id = l.job_id AND s.name = p_name WHERE l.job_id = p_job_id;
    SET p_state = COALESCE(p_state, IF(p_kind = 'step', 'done', 'waiting')), p_value = IF(p_kind IN ('sleep', 'receive'), NULL, COALESCE(p_value, 'null')),
        p_is_progress = v_kind IS NULL AND v_steps < v_most_steps AND v_bytes + COALESCE(LENGTH(p_value), 0) <= v_most_bytes;
    IF p_is_progress THEN
        SET v_kind = p_kind, p_answer = p_state, p_stored = p_value, v_bytes = v_bytes + COALESCE(LENGTH(p_value), 0);
        IF p_kind = 'sleep' OR (p_state = 'waiting' AND p_wait IS NOT NULL) THEN
            CALL sqlq_size_limit('seconds', v_longest_wait);
            SET v_due_at = v_now + INTERVAL ROUND(LEAST(GREATEST(COALESCE(p_wait, 0), 0), v_longest_wait) * 1e6) MICROSECOND;
        END IF;
        INSERT INTO sqlq_steps (job_id, name, position, kind, state, stored_at, due_at, value)
        VALUES (p_job_id, p_name, v_steps + 1, p_kind, p_answer, v_now, v_due_at, p_stored);
        UPDATE sqlq_long_jobs SET steps = steps + 1, step_bytes = v_bytes WHERE job_id = p_job_id;
    END IF;
    SET p_answer = CASE WHEN v_kind IS NULL THEN 'full' WHEN v_kind <> p_kind THEN 'conflict'
                        WHEN p_kind = 'sleep' AND v_due_at <= v_now THEN 'done' ELSE p_answer END;

    IF p_answer = 'waiting' AND p_kind <> 'sleep' THEN
        IF p_kind <> 'join' THEN
            CALL sqlq_received(p_job_id, p_kind, p_name, p_value, v_received);
            SET p_state = CASE WHEN v_received IS NOT NULL THEN 'done' WHEN v_due_at <= v_now THEN 'timed out' ELSE p_state END,
                p_value = IF(p_state = 'waiting', p_value, v_received);
        ELSEIF p_state = 'waiting' AND (p_is_progress OR CAST(p_value AS BINARY) <> CAST(p_stored AS BINARY)) THEN
            CALL sqlq_add_joins(p_job_id, p_value, FALSE);
        END IF;
        SET v_bytes = v_bytes + COALESCE(LENGTH(p_value), 0) - COALESCE(LENGTH(p_stored), 0);
        IF v_bytes > v_most_bytes THEN
            SET p_answer = 'full';
        ELSEIF p_state <> 'waiting' OR CAST(p_value AS BINARY) <> CAST(p_stored AS BINARY) THEN
            UPDATE sqlq_steps SET state = p_state, value = p_value, stored_at = v_now WHERE job_id = p_job_id AND name = p_name;
            UPDATE sqlq_long_jobs SET step_bytes = v_bytes WHERE job_id = p_job_id;
            SET p_answer = p_state, p_stored = p_value, p_is_progress = p_is_progress OR p_state <> 'waiting';
        END IF;
        IF p_answer = 'waiting' AND p_kind = 'join' THEN
            CALL sqlq_awaited_join(p_stored, v_awaited_id);
            SET p_answer = CASE WHEN v_awaited_id IS NULL THEN 'ended' WHEN v_due_at <= v_now THEN 'timed out' ELSE p_answer END;
        END IF;
    END IF;
END;
