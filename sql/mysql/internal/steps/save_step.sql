-- sqlq_save_step(job_id, kind, name, value, wait, OUT answer, OUT stored, OUT is_progress): stores a step, a sleep or a
-- receive unless its name is taken or the job has reached its limits, and ends a receive whose signal or timeout has come.
-- MySQL: the answer is that of sqlq_save_steps, and stored is the step's value.
-- Locks: the caller holds the job.
DROP PROCEDURE IF EXISTS sqlq_save_step;
CREATE PROCEDURE sqlq_save_step(
    p_job_id BIGINT, p_kind VARCHAR(10) CHARSET ascii, p_name VARBINARY(255), p_value LONGTEXT CHARSET utf8mb4, p_wait DOUBLE,
    OUT p_answer VARCHAR(10) CHARSET ascii, OUT p_stored LONGTEXT CHARSET utf8mb4, OUT p_is_progress BOOLEAN)
SQL SECURITY INVOKER BEGIN
    DECLARE v_now DATETIME(6) DEFAULT UTC_TIMESTAMP(6);
    DECLARE v_due_at DATETIME(6);
    DECLARE v_kind VARCHAR(10) CHARSET ascii;
    DECLARE v_steps, v_most_steps, v_most_bytes, v_longest_wait INT;
    DECLARE v_bytes BIGINT;
    DECLARE CONTINUE HANDLER FOR NOT FOUND BEGIN END;

    CALL sqlq_size_limit('steps', v_most_steps);
    CALL sqlq_size_limit('step bytes', v_most_bytes);
    SELECT l.steps, l.step_bytes, s.kind, s.state, s.value, s.due_at INTO v_steps, v_bytes, v_kind, p_answer, p_stored, v_due_at
    FROM sqlq_long_jobs l LEFT JOIN sqlq_steps s ON s.job_id = l.job_id AND s.name = p_name WHERE l.job_id = p_job_id;
    SET p_is_progress = v_kind IS NULL AND v_steps < v_most_steps AND v_bytes + COALESCE(LENGTH(p_value), 0) <= v_most_bytes;
    IF p_is_progress THEN
        SET v_kind = p_kind, p_answer = IF(p_kind = 'step', 'done', 'waiting'), p_stored = IF(p_kind = 'step', COALESCE(p_value, 'null'), NULL);
        IF p_kind = 'sleep' OR (p_kind = 'receive' AND p_wait IS NOT NULL) THEN
            CALL sqlq_size_limit('seconds', v_longest_wait);
            SET v_due_at = v_now + INTERVAL ROUND(LEAST(GREATEST(COALESCE(p_wait, 0), 0), v_longest_wait) * 1e6) MICROSECOND;
        END IF;
        INSERT INTO sqlq_steps (job_id, name, position, kind, state, stored_at, due_at, value)
        VALUES (p_job_id, p_name, v_steps + 1, p_kind, p_answer, v_now, v_due_at, p_stored);
        UPDATE sqlq_long_jobs SET steps = steps + 1, step_bytes = step_bytes + COALESCE(LENGTH(p_value), 0) WHERE job_id = p_job_id;
    END IF;
    SET p_answer = CASE WHEN v_kind IS NULL THEN 'full' WHEN v_kind <> p_kind THEN 'conflict'
                        WHEN p_kind = 'sleep' AND v_due_at <= v_now THEN 'done' ELSE p_answer END;

    IF p_answer = 'waiting' AND p_kind = 'receive' THEN
        SELECT payload INTO p_stored FROM sqlq_signals FORCE INDEX (by_job) WHERE job_id = p_job_id AND name = p_name ORDER BY id LIMIT 1;
        SET p_answer = CASE WHEN v_bytes + LENGTH(p_stored) > v_most_bytes THEN 'full' WHEN p_stored IS NOT NULL THEN 'done'
                            WHEN v_due_at <= v_now THEN 'timed out' ELSE 'waiting' END;
        IF p_answer IN ('done', 'timed out') THEN
            UPDATE sqlq_steps SET state = p_answer, value = p_stored, stored_at = v_now WHERE job_id = p_job_id AND name = p_name;
            UPDATE sqlq_long_jobs SET step_bytes = step_bytes + COALESCE(LENGTH(p_stored), 0) WHERE job_id = p_job_id;
            SET p_is_progress = TRUE;
        END IF;
    END IF;
END;
