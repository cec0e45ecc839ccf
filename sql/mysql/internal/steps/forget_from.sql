-- sqlq_forget_from(job_id, position): deletes a job's steps from this position on. The file also has sqlq_forget_error(job_id,
-- name), which does so from a stored error or a waiting join, unless any step but an error has been stored since.
-- sqlq_drop_error(job_id, name) deletes only that error, and leaves a gap among the positions.
-- MySQL: that gives the answer of sqlq_save_steps.
-- Locks: the caller holds the job.
DROP PROCEDURE IF EXISTS sqlq_forget_from;
CREATE PROCEDURE sqlq_forget_from(p_job_id BIGINT, p_position INT)
SQL SECURITY INVOKER BEGIN
    DECLARE v_bytes BIGINT;

    SELECT COALESCE(SUM(LENGTH(value)), 0) INTO v_bytes FROM sqlq_steps FORCE INDEX (in_order) WHERE job_id = p_job_id AND position >= p_position FOR UPDATE;
    DELETE s FROM sqlq_steps s FORCE INDEX (in_order) WHERE s.job_id = p_job_id AND s.position >= p_position;
    UPDATE sqlq_long_jobs SET steps = p_position - 1, step_bytes = step_bytes - v_bytes, earlier_steps = LEAST(earlier_steps, p_position - 1)
    WHERE job_id = p_job_id;
END;

DROP PROCEDURE IF EXISTS sqlq_forget_error;
CREATE PROCEDURE sqlq_forget_error(p_job_id BIGINT, p_name VARBINARY(255), OUT p_answer VARCHAR(10) CHARSET ascii)
SQL SECURITY INVOKER BEGIN
    DECLARE v_position INT;
    DECLARE v_may_go BOOLEAN;

    SELECT MAX(s.position), MAX((s.state = 'failed' OR (s.kind = 'join' AND s.state = 'waiting')) AND (
               SELECT TRUE FROM sqlq_steps later FORCE INDEX (in_order)
               WHERE later.job_id = p_job_id AND later.position > s.position AND later.state <> 'failed' LIMIT 1) IS NULL)
    INTO v_position, v_may_go FROM sqlq_steps s WHERE s.job_id = p_job_id AND s.name = p_name;
    SET p_answer = IF(NOT v_may_go, 'conflict', 'done');
    IF v_may_go THEN
        CALL sqlq_forget_from(p_job_id, v_position);
    END IF;
END;

DROP PROCEDURE IF EXISTS sqlq_drop_error;
CREATE PROCEDURE sqlq_drop_error(p_job_id BIGINT, p_name VARBINARY(255))
SQL SECURITY INVOKER BEGIN
    DECLARE v_bytes BIGINT;

    SELECT COALESCE(MAX(LENGTH(value)), 0) INTO v_bytes FROM sqlq_steps WHERE job_id = p_job_id AND name = p_name AND state = 'failed';
    DELETE FROM sqlq_steps WHERE job_id = p_job_id AND name = p_name AND state = 'failed';
    UPDATE sqlq_long_jobs SET step_bytes = step_bytes - v_bytes WHERE job_id = p_job_id;
END;
