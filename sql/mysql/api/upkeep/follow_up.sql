-- CALL sqlq_follow_up(process_id): does some of the work that changes have left for overrides, batches and dependents, as sqlq_work
-- and sqlq_dispatch also do. Returns one row: followed, which is 0 once no such work is due. process_id is null, or else
-- that of an inline process.
-- MySQL: in a caller's transaction it does nothing above READ COMMITTED, except for an inline process.
-- Locks: as sqlq_apply_overrides. Then tries notes, jobs and batches.
DROP PROCEDURE IF EXISTS sqlq_follow_up;
CREATE PROCEDURE sqlq_follow_up(p_process_id BIGINT)
SQL SECURITY INVOKER BEGIN
    DECLARE v_followed, v_applied INT DEFAULT 0;
    DECLARE v_own, v_is_inline BOOLEAN;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN CALL sqlq_end_change(v_own, FALSE); RESIGNAL; END;

    CALL sqlq_begin_change(v_own);
    SELECT COUNT(*) INTO v_is_inline FROM sqlq_processes WHERE id = p_process_id AND kind = 'inline';
    CALL sqlq_apply_due_overrides(v_own OR v_is_inline, v_applied);
    CALL sqlq_follow_due_notes(v_own OR v_is_inline, v_followed);
    CALL sqlq_end_change(v_own, TRUE);
    SELECT v_applied + v_followed AS followed;
END;
