-- CALL sqlq_work_on(process_id, seq, outcomes, idle, ahead, options): does as sqlq_work, with a JSON object of options:
--   only, except  an array of names: claim jobs of these tasks alone, or of all others. It reads past the rest.
--   start_within  the seconds, counted from sending the call, in which the worker will start or hand back each job that
--                 holds_slot or is_timed. Such jobs, and unique ones, are then read ahead too.
-- Its rows end with two more columns. is_timed is true for a job that has a rate or an expiry, and is_long for one of which
-- sqlq_list_steps may have something.
-- Locks: waits for the process's row and its own jobs. Everything else is only tried.
DROP PROCEDURE IF EXISTS sqlq_work_on;
CREATE PROCEDURE sqlq_work_on(
    p_process_id BIGINT, p_seq BIGINT, p_outcomes LONGTEXT CHARSET utf8mb4, p_idle INT, p_ahead INT, p_options LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_claims LONGTEXT CHARSET utf8mb4;
    CALL sqlq_exchange(p_process_id, p_seq, p_outcomes, p_idle, p_ahead, p_options, v_claims);
    SELECT c.id, task, queue, args, meta, attempt, run_at, needs_keys, holds_slot, max_attempts, max_run_time, is_timed, is_long
    FROM JSON_TABLE(v_claims, '$[*]' COLUMNS (position FOR ORDINALITY, id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_claims c ON c.id = given.id WHERE c.process_id = p_process_id ORDER BY given.position;
END;
