-- CALL sqlq_get_state(job_id): one row with the job's state and progress, if it is kept. It reads so little that a watcher
-- may call it many times a second.
-- Locks: none.
DROP PROCEDURE IF EXISTS sqlq_get_state;
CREATE PROCEDURE sqlq_get_state(p_job_id BIGINT)
SQL SECURITY INVOKER BEGIN
    SELECT COALESCE(MAX(job_id), p_job_id) INTO p_job_id FROM sqlq_aliases WHERE id = p_job_id;
    SELECT state, progress FROM sqlq_jobs WHERE id = p_job_id;
END;
