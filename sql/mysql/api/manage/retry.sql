-- CALL sqlq_retry(ids): makes the failed or cancelled jobs in a JSON array ready, with their attempts reset.
-- Returns one row: changed.
-- Locks: waits for those jobs, in id order.
DROP PROCEDURE IF EXISTS sqlq_retry;
CREATE PROCEDURE sqlq_retry(p_ids LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_changed INT;
    DECLARE v_own BOOLEAN;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN CALL sqlq_end(v_own, FALSE); RESIGNAL; END;

    CALL sqlq_begin(v_own);
    CALL sqlq_read_ids(p_ids);
    CALL sqlq_set_ending('reopened', p_ids, NULL, NULL, v_changed);
    CALL sqlq_end(v_own, TRUE);
    SELECT v_changed AS changed;
END;
