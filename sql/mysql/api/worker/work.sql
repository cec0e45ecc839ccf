-- CALL sqlq_work(process_id, seq, outcomes, idle, ahead): records a JSON array of outcomes, then claims up to idle jobs to
-- start now and up to ahead more to start shortly. Returns the claims in running order.
-- seq must rise with each call. A repeated seq changes nothing and returns the same claims; an older one, or a pruned
-- process, is refused.
-- MySQL: repeat the call after a deadlock (error 1213).
-- Locks: waits for the process's row and its own jobs. Everything else is only tried.
DROP PROCEDURE IF EXISTS sqlq_work;
CREATE PROCEDURE sqlq_work(p_process_id BIGINT, p_seq BIGINT, p_outcomes LONGTEXT CHARSET utf8mb4, p_idle INT, p_ahead INT)
SQL SECURITY INVOKER BEGIN
    DECLARE v_claims LONGTEXT CHARSET utf8mb4;
    CALL sqlq_exchange(p_process_id, p_seq, p_outcomes, p_idle, p_ahead, NULL, v_claims);
    SELECT c.id, task, queue, args, meta, attempt, run_at, needs_keys, holds_slot, max_attempts, max_run_time
    FROM JSON_TABLE(v_claims, '$[*]' COLUMNS (position FOR ORDINALITY, id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_claims c ON c.id = given.id WHERE c.process_id = p_process_id ORDER BY given.position;
END;
