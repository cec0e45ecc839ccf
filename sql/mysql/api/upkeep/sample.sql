-- CALL sqlq_sample(oldest_wait): notes the running totals under this minute, once, and forgets notes over a day old.
-- Locks: the rows written, which only other dispatchers want.
DROP PROCEDURE IF EXISTS sqlq_sample;
CREATE PROCEDURE sqlq_sample(p_oldest_wait DOUBLE)
SQL SECURITY INVOKER BEGIN
    DECLARE v_now, v_finished, v_retried, v_failed BIGINT;
    DECLARE v_own BOOLEAN;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN CALL sqlq_end(v_own, FALSE); RESIGNAL; END;

    CALL sqlq_begin(v_own);
    SELECT taken_at, finished, retried, failed INTO v_now, v_finished, v_retried, v_failed FROM sqlq_totals;
    INSERT IGNORE INTO sqlq_samples (taken_at, finished, retried, failed, oldest_wait)
    VALUES (v_now DIV 60 * 60, v_finished, v_retried, v_failed, p_oldest_wait);
    DELETE FROM sqlq_samples WHERE taken_at BETWEEN 1 AND v_now - 90000;
    CALL sqlq_end(v_own, TRUE);
END;
