-- CALL sqlq_prune(process_id): deregisters, as crashed, the processes whose heartbeats have stopped. The caller's
-- own heartbeats must be unbroken for as long, or an outage would end with every healthy process pruned.
-- Returns a row for each: id, kind, hostname, pid, released.
-- Locks: tries each dead process's row, then as sqlq_forget_process.
DROP PROCEDURE IF EXISTS sqlq_prune;
CREATE PROCEDURE sqlq_prune(p_process_id BIGINT)
SQL SECURITY INVOKER BEGIN
    DECLARE v_now DATETIME(6) DEFAULT UTC_TIMESTAMP(6);
    DECLARE v_id BIGINT;
    DECLARE v_seen_at DATETIME(6);
    DECLARE v_released INT;
    DECLARE v_entry, v_pruned LONGTEXT CHARSET utf8mb4;
    DECLARE v_own BOOLEAN;
    DECLARE c_dead CURSOR FOR
        SELECT dead.id, dead.heartbeat_at FROM sqlq_processes dead, sqlq_processes caller
        WHERE caller.id = p_process_id AND dead.id <> caller.id
          AND TIMESTAMPDIFF(MICROSECOND, GREATEST(dead.heartbeat_at, caller.steady_since), v_now) / 1e6 > dead.alive_threshold
          AND TIMESTAMPDIFF(MICROSECOND, caller.heartbeat_at, v_now) / 1e6 <= caller.heartbeat_interval
        ORDER BY dead.id;
    DECLARE CONTINUE HANDLER FOR NOT FOUND BEGIN END;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN CALL sqlq_end(v_own, FALSE); RESIGNAL; END;

    CALL sqlq_begin(v_own);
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
    CALL sqlq_end(v_own, TRUE);
    SELECT * FROM JSON_TABLE(CONCAT('[', v_pruned, ']'), '$[*]' COLUMNS (
        id BIGINT PATH '$[0]', kind TEXT CHARSET utf8mb4 PATH '$[1]', hostname TEXT CHARSET utf8mb4 PATH '$[2]',
        pid INT PATH '$[3]', released INT PATH '$[4]')) pruned;
END;
