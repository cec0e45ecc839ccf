-- CALL sqlq_list_cancelled(supervisor_id): a row (id) for each job of the supervisor's workers that was asked to stop.
-- Locks: none.
DROP PROCEDURE IF EXISTS sqlq_list_cancelled;
CREATE PROCEDURE sqlq_list_cancelled(p_supervisor_id BIGINT)
SQL SECURITY INVOKER BEGIN
    SELECT j.id FROM sqlq_job_rows j FORCE INDEX (to_serve) STRAIGHT_JOIN sqlq_processes p ON p.id = j.process_id
    WHERE p.supervisor_id = p_supervisor_id AND j.state = 'claimed' AND j.cancel_requested;
END;
