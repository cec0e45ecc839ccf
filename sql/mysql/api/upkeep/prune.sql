-- CALL sqlq_prune(process_id): deregisters, as crashed, the processes whose heartbeats have stopped. The caller's own
-- heartbeats must be unbroken for as long. It also gives up on a release whose supervisors never came.
-- Returns a row for each process: id, kind, hostname, pid, released.
-- Locks: tries each dead process's row, then as sqlq_deregister.
DROP PROCEDURE IF EXISTS sqlq_prune;
CREATE PROCEDURE sqlq_prune(p_process_id BIGINT)
SQL SECURITY INVOKER BEGIN
    DECLARE v_id BIGINT;
    DECLARE v_seen_at DATETIME(6);
    DECLARE v_released INT;
    DECLARE v_entry, v_pruned LONGTEXT CHARSET utf8mb4;
    DECLARE v_own, v_has_lapsed BOOLEAN;
    DECLARE c_dead CURSOR FOR SELECT id, heartbeat_at FROM sqlq_prunable WHERE caller_id = p_process_id ORDER BY id;
    DECLARE CONTINUE HANDLER FOR NOT FOUND BEGIN END;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN CALL sqlq_end_change(v_own, FALSE); RESIGNAL; END;

    CALL sqlq_begin_change(v_own);
    OPEN c_dead;
    processes: LOOP
        SET v_id = NULL, v_entry = NULL;
        FETCH c_dead INTO v_id, v_seen_at;
        IF v_id IS NULL THEN
            LEAVE processes;
        END IF;
        SELECT JSON_ARRAY(id, kind, hostname, pid) INTO v_entry FROM sqlq_processes
        WHERE id = v_id AND heartbeat_at = v_seen_at FOR UPDATE SKIP LOCKED;
        IF v_entry IS NOT NULL THEN
            CALL sqlq_forget_process(v_id, TRUE, NULL, v_released);
            SET v_entry = JSON_ARRAY_APPEND(v_entry, '$', v_released);
            SET v_pruned = CONCAT_WS(',', v_pruned, v_entry);
        END IF;
    END LOOP;
    CLOSE c_dead;
    SELECT COUNT(*) > 0 INTO v_has_lapsed FROM sqlq_declarations WHERE awaited_until < UTC_TIMESTAMP(6);
    IF v_has_lapsed THEN
        CALL sqlq_choose_rules();
    END IF;
    CALL sqlq_end_change(v_own, TRUE);
    SELECT * FROM JSON_TABLE(CONCAT('[', v_pruned, ']'), '$[*]' COLUMNS (
        id BIGINT PATH '$[0]', kind TEXT CHARSET utf8mb4 PATH '$[1]', hostname TEXT CHARSET utf8mb4 PATH '$[2]',
        pid INT PATH '$[3]', released INT PATH '$[4]')) pruned;
END;
