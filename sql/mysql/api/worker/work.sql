-- CALL sqlq_work(process_id, seq, outcomes, idle, ahead): records a JSON array of outcomes, then claims up to
-- idle jobs to start now and up to ahead more to start shortly. Returns the claims in running order.
-- seq must rise with each call. A repeated seq changes nothing and returns the same claims;
-- an older one, or a pruned process, is refused. Repeat the call after a deadlock (error 1213).
-- Locks: waits for the process's row and its own jobs. Everything else is only tried.
DROP PROCEDURE IF EXISTS sqlq_work;
CREATE PROCEDURE sqlq_work(p_process_id BIGINT, p_seq BIGINT, p_outcomes LONGTEXT CHARSET utf8mb4, p_idle INT, p_ahead INT)
SQL SECURITY INVOKER BEGIN
    CALL sqlq_work_on(p_process_id, p_seq, p_outcomes, p_idle, p_ahead, NULL);
END;
