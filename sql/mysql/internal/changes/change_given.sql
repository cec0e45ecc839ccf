-- sqlq_change_given(action, ids): checks a caller's JSON array of ids, and changes those jobs all together or not at all.
-- Returns one row: changed.
-- Locks: as sqlq_change_jobs.
DROP PROCEDURE IF EXISTS sqlq_change_given;
CREATE PROCEDURE sqlq_change_given(p_action VARBINARY(10), p_ids LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_changed INT;
    DECLARE v_own BOOLEAN;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN CALL sqlq_end(v_own, FALSE); RESIGNAL; END;

    CALL sqlq_begin(v_own);
    CALL sqlq_read_ids(p_ids);
    CALL sqlq_resolve_ids(p_ids);
    CALL sqlq_change_jobs(p_action, p_ids, v_own, v_changed);
    CALL sqlq_end(v_own, TRUE);
    SELECT v_changed AS changed;
END;
