-- CALL sqlq_drain(process_id): has a process and its children claim no more, for as long as they stay registered. Children
-- that register later claim nothing either. Their jobs go on, and their outcomes are recorded. Safe to repeat.
-- Each of their patterns becomes a range that holds no queue's name, so claims and peeks need no test of their own.
-- Locks: waits for the processes' rows in id order, and so for their calls for work.
DROP PROCEDURE IF EXISTS sqlq_drain;
CREATE PROCEDURE sqlq_drain(p_process_id BIGINT)
SQL SECURITY INVOKER BEGIN
    DECLARE v_ids LONGTEXT CHARSET utf8mb4;
    DECLARE v_passes INT DEFAULT 0;
    DECLARE v_own BOOLEAN;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN CALL sqlq_end_change(v_own, FALSE); RESIGNAL; END;

    CALL sqlq_begin_change(v_own);
    WHILE v_passes < 2 DO  -- The second pass finds a child that registered during the wait.
        SELECT CONCAT('[', GROUP_CONCAT(id ORDER BY id), ']') INTO v_ids FROM sqlq_processes WHERE p_process_id IN (id, supervisor_id);
        IF v_ids IS NULL THEN
            CALL sqlq_refuse('no process has this id');
        END IF;
        UPDATE JSON_TABLE(v_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
        STRAIGHT_JOIN sqlq_processes p FORCE INDEX (PRIMARY) ON p.id = given.id SET p.is_draining = TRUE;
        SET v_passes = v_passes + 1;
    END WHILE;
    UPDATE JSON_TABLE(v_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_process_queues q FORCE INDEX (PRIMARY) ON q.process_id = given.id SET q.first_name = '', q.last_name = '';
    CALL sqlq_end_change(v_own, TRUE);
END;
