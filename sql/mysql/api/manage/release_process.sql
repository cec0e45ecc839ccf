-- CALL sqlq_release_process(process_id): gives a process up for dead now, as sqlq_prune would, whatever its heartbeats say.
-- A supervisor's children go with it. One that is in fact alive stops at its next call, and its jobs may run twice.
-- Returns one row: processes and released, the numbers of processes and of jobs.
-- Locks: waits for the processes' rows in id order, then as sqlq_deregister.
DROP PROCEDURE IF EXISTS sqlq_release_process;
CREATE PROCEDURE sqlq_release_process(p_process_id BIGINT)
SQL SECURITY INVOKER BEGIN
    DECLARE v_ids LONGTEXT CHARSET utf8mb4;
    DECLARE v_processes, v_done, v_released, v_count INT DEFAULT 0;
    DECLARE v_own BOOLEAN;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN CALL sqlq_end_change(v_own, FALSE); RESIGNAL; END;

    CALL sqlq_begin_change(v_own);
    SELECT CONCAT('[', GROUP_CONCAT(id ORDER BY id), ']') INTO v_ids FROM sqlq_processes WHERE p_process_id IN (id, supervisor_id);
    SELECT COUNT(*), CONCAT('[', GROUP_CONCAT(p.id), ']') INTO v_processes, v_ids
    FROM JSON_TABLE(v_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_processes p FORCE INDEX (PRIMARY) ON p.id = given.id FOR UPDATE /*!80000 OF p */;
    WHILE v_done < v_processes DO
        CALL sqlq_forget_process(JSON_UNQUOTE(JSON_EXTRACT(v_ids, CONCAT('$[', v_done, ']'))), TRUE, NULL, v_count);
        SET v_released = v_released + v_count, v_done = v_done + 1;
    END WHILE;
    CALL sqlq_end_change(v_own, TRUE);
    SELECT v_processes AS processes, v_released AS released;
END;
