-- CALL sqlq_judge_error(process_id, job_id): what an error in this claim would mean now. Returns one row: verdict, and
-- is_completed, which says that a committed transaction has completed the job.
--   'retry'  the job would run again; the outcome 'will retry' holds the database to that
--   'last'   it would fail for good; the outcome 'gave up' holds the database to that
--   'void'   neither, as it was cancelled or completed, or the process no longer holds it
-- Locks: none.
DROP PROCEDURE IF EXISTS sqlq_judge_error;
CREATE PROCEDURE sqlq_judge_error(p_process_id BIGINT, p_job_id BIGINT)
SQL SECURITY INVOKER BEGIN
    DECLARE v_is_completed BOOLEAN;

    SELECT COUNT(*) INTO v_is_completed FROM sqlq_tokens WHERE job_id = p_job_id AND process_id = p_process_id AND is_completed;
    SELECT COALESCE(MAX(IF(j.attempts >= COALESCE(j.max_attempts, t.max_attempts, s.max_attempts), 'last', 'retry')), 'void') AS verdict,
           v_is_completed AS is_completed
    FROM sqlq_job_rows j JOIN sqlq_settings s ON s.id = 1 LEFT JOIN sqlq_tasks t ON t.name = j.task
    WHERE j.id = p_job_id AND j.process_id = p_process_id AND NOT j.cancel_requested AND NOT v_is_completed;
END;
