-- CALL sqlq_discard(ids): deletes the jobs in a JSON array, except those claimed. Returns one row: changed.
-- Locks: as sqlq_withdraw.
DROP PROCEDURE IF EXISTS sqlq_discard;
CREATE PROCEDURE sqlq_discard(p_ids LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_changed INT;
    DECLARE v_own BOOLEAN;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN CALL sqlq_end(v_own, FALSE); RESIGNAL; END;

    CALL sqlq_begin(v_own);
    CALL sqlq_read_ids(p_ids);
    CALL sqlq_withdraw(p_ids);
    CALL sqlq_set_ending('discarded', p_ids, NULL, NULL, v_changed);
    CALL sqlq_end(v_own, TRUE);
    SELECT v_changed AS changed;
END;
