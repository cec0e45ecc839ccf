-- CALL sqlq_deregister(process_id, crashed, running): forgets a process whose jobs no longer run, and returns those
-- jobs to their queues, charged no attempt. With crashed, those in the JSON array running (null: all)
-- are charged a crash, and the death is noted. Safe to repeat.
-- Returns one row: released, the number of jobs.
-- Locks: as sqlq_forget_process.
DROP PROCEDURE IF EXISTS sqlq_deregister;
CREATE PROCEDURE sqlq_deregister(p_process_id BIGINT, p_crashed BOOLEAN, p_running LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_released INT;
    DECLARE v_own BOOLEAN;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN CALL sqlq_end(v_own, FALSE); RESIGNAL; END;
    CALL sqlq_begin(v_own);
    IF p_running IS NOT NULL THEN
        CALL sqlq_read_ids(p_running);
    END IF;
    CALL sqlq_forget_process(p_process_id, p_crashed, p_running, v_released);
    CALL sqlq_end(v_own, TRUE);
    SELECT v_released AS released;
END;
