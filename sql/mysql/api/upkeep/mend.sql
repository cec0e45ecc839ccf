-- CALL sqlq_mend(): puts right what sqlq_list_damage finds. It does what may have to wait for a lock, and leaves the rest
-- to sqlq_repair. No job is deleted. It is safe to repeat.
-- Locks: as sqlq_deregister, sqlq_mend_ties, sqlq_store_rules and sqlq_repair.
DROP PROCEDURE IF EXISTS sqlq_mend;
CREATE PROCEDURE sqlq_mend()
SQL SECURITY INVOKER BEGIN
    DECLARE v_process_id BIGINT;
    DECLARE v_released INT;
    DECLARE v_own BOOLEAN;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN CALL sqlq_end_change(v_own, FALSE); RESIGNAL; END;

    CALL sqlq_begin_change(v_own);
    processes: LOOP
        SELECT MIN(process_id) INTO v_process_id FROM sqlq_lost_claims WHERE (process_id > v_process_id) IS NOT FALSE;
        IF v_process_id IS NULL THEN
            LEAVE processes;
        END IF;
        CALL sqlq_forget_process(v_process_id, FALSE, NULL, v_released);
    END LOOP;
    CALL sqlq_mend_ties();
    -- Storing no rules has every gate promote again, in case a job that is gone was next in line.
    CALL sqlq_store_rules('{}');
    CALL sqlq_end_change(v_own, TRUE);
    SET v_own = NULL;
    CALL sqlq_repair();
END;
