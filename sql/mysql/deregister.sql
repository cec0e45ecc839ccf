-- CALL sqlq_deregister(process_id, crashed): forgets a process whose jobs no longer run, and returns those
-- jobs to their queues, charged no attempt. With crashed, each is charged a crash. Safe to repeat.
-- Returns one row: released, the number of jobs.
-- Locks: as sqlq_forget_process.
DROP PROCEDURE IF EXISTS sqlq_deregister;
CREATE PROCEDURE sqlq_deregister(p_process_id BIGINT, p_crashed BOOLEAN)
SQL SECURITY INVOKER BEGIN
    DECLARE v_released INT;
    DECLARE v_own BOOLEAN;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN CALL sqlq_end(v_own, FALSE); RESIGNAL; END;
    CALL sqlq_begin(v_own);
    CALL sqlq_forget_process(p_process_id, p_crashed, v_released);
    CALL sqlq_end(v_own, TRUE);
    SELECT v_released AS released;
END;
