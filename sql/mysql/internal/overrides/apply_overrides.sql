-- sqlq_apply_overrides(OUT taken): puts in force up to 1,000 overrides that are new or have ended, and deletes the rows
-- that no longer count. Jobs that are running take places at a throttle or a limit that they started without.
-- MySQL: a claim that is under way can't be seen yet, so it looks for running jobs twice more.
-- Locks: tries the settings row, the running jobs and their processes. Waits only as sqlq_shorten_windows, so call it while holding no job.

-- Gives each running job its place at those of the overrides' gates that only they have made. Says whether it could lock them all.
-- A worker's call reads what its jobs hold before it locks them, so that call must not be under way.
DROP PROCEDURE IF EXISTS sqlq_count_running;
CREATE PROCEDURE sqlq_count_running(p_override_ids LONGTEXT CHARSET utf8mb4, OUT p_is_complete BOOLEAN)
SQL SECURITY INVOKER BEGIN
    DECLARE v_id, v_process_id BIGINT;
    DECLARE v_gate VARBINARY(520);
    DECLARE v_is_locked BOOLEAN;
    DECLARE c_unplaced CURSOR FOR
        SELECT j.id, j.process_id, made.gate FROM sqlq_job_rows j FORCE INDEX (to_serve) LEFT JOIN sqlq_tasks t ON t.name = j.task
        JOIN (SELECT DISTINCT o.gate FROM JSON_TABLE(p_override_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
              STRAIGHT_JOIN sqlq_overrides o ON o.id = given.id) made
            ON made.gate IN (CONCAT('limit:pysqlq.queue/', j.queue), IF(t.is_overridden AND t.declared_limit_to IS NULL, CONCAT('limit:', t.limit_key), NULL))
        WHERE j.state = 'claimed' AND NOT j.needs_keys
          AND (SELECT TRUE FROM sqlq_slots s FORCE INDEX (to_release) WHERE s.job_id = j.id AND s.gate = made.gate LIMIT 1) IS NULL;
    DECLARE EXIT HANDLER FOR NOT FOUND BEGIN END;

    SET p_is_complete = TRUE;
    OPEN c_unplaced;
    LOOP
        FETCH c_unplaced INTO v_id, v_process_id, v_gate;
        SELECT COUNT(*) > 0 OR v_process_id = -1 INTO v_is_locked FROM sqlq_processes WHERE id = v_process_id FOR UPDATE SKIP LOCKED;
        SELECT COUNT(*) > 0 INTO v_is_locked FROM sqlq_job_rows FORCE INDEX (PRIMARY)
        WHERE v_is_locked AND id = v_id AND process_id = v_process_id FOR UPDATE SKIP LOCKED;
        IF v_is_locked THEN
            UPDATE sqlq_job_rows SET holds_slot = TRUE WHERE id = v_id;
            INSERT INTO sqlq_slots (job_id, gate) VALUES (v_id, v_gate);
        END IF;
        SET p_is_complete = p_is_complete AND v_is_locked;
    END LOOP;
END;

DROP PROCEDURE IF EXISTS sqlq_apply_overrides;
CREATE PROCEDURE sqlq_apply_overrides(OUT p_taken INT)
SQL SECURITY INVOKER body: BEGIN
    DECLARE v_now DATETIME(6) DEFAULT UTC_TIMESTAMP(6);
    DECLARE v_ids, v_to_count, v_gates, v_dead LONGTEXT CHARSET utf8mb4;
    DECLARE v_most INT;
    DECLARE v_gate VARBINARY(520);
    DECLARE v_any_is_whole, v_is_complete BOOLEAN;
    -- A stop returns once the limit over it has gone, perhaps under another name. "0" is the character after "/".
    DECLARE c_gates CURSOR FOR
        SELECT UNHEX(gate) FROM JSON_TABLE(v_gates, '$[*]' COLUMNS (gate VARCHAR(1040) CHARSET ascii PATH '$')) given
        UNION ALL
        SELECT gate FROM sqlq_overrides FORCE INDEX (by_gate) WHERE v_any_is_whole AND gate > 'limit:pysqlq.task/' AND gate < 'limit:pysqlq.task0';

    SELECT COUNT(*) INTO p_taken FROM sqlq_settings WHERE id = 1 FOR UPDATE SKIP LOCKED;
    IF p_taken = 0 THEN
        LEAVE body;
    END IF;
    CALL sqlq_allow_long_lists();
    CALL sqlq_size_limit('notes per round', v_most);
    SELECT COUNT(*), CONCAT('[', GROUP_CONCAT(id), ']'), MAX(kind <> 'throttle' AND override_key IS NULL),
           CONCAT('[', GROUP_CONCAT(IF(kind <> 'rate' AND override_key IS NULL AND capacity > 0, id, NULL)), ']')
    INTO p_taken, v_ids, v_any_is_whole, v_to_count
    FROM (SELECT * FROM sqlq_overrides FORCE INDEX (to_apply) WHERE due_at <= v_now ORDER BY due_at, id LIMIT v_most) due;
    UPDATE JSON_TABLE(v_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_overrides o FORCE INDEX (PRIMARY) ON o.id = given.id SET o.due_at = o.ends_at;
    SELECT CONCAT('[', GROUP_CONCAT(DISTINCT CONCAT('"', HEX(alike.gate), '"')), ']') INTO v_gates
    FROM JSON_TABLE(v_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given STRAIGHT_JOIN sqlq_overrides o FORCE INDEX (PRIMARY) ON o.id = given.id
    STRAIGHT_JOIN sqlq_overrides alike FORCE INDEX (by_subject) ON alike.subject = o.subject;
    -- A row that has not been applied stays, since it may yet have to undo one at another gate.
    SELECT CONCAT('[', GROUP_CONCAT(o.id), ']') INTO v_dead
    FROM JSON_TABLE(v_gates, '$[*]' COLUMNS (gate VARCHAR(1040) CHARSET ascii PATH '$')) given
    STRAIGHT_JOIN sqlq_overrides o FORCE INDEX (by_gate) ON o.gate = UNHEX(given.gate)
    WHERE NOT o.due_at <=> '1970-01-01' AND (SELECT TRUE FROM sqlq_live_overrides live WHERE live.id = o.id) IS NULL;
    DELETE o FROM JSON_TABLE(v_dead, '$[*]' COLUMNS (id BIGINT PATH '$')) given STRAIGHT_JOIN sqlq_overrides o FORCE INDEX (PRIMARY) ON o.id = given.id;

    OPEN c_gates;
    BEGIN
        DECLARE EXIT HANDLER FOR NOT FOUND CLOSE c_gates;
        LOOP
            FETCH c_gates INTO v_gate;
            CALL sqlq_choose_capacity(v_gate);
        END LOOP;
    END;
    IF v_any_is_whole THEN
        CALL sqlq_override_tasks();
    END IF;
    IF v_to_count IS NOT NULL THEN
        CALL sqlq_count_running(v_to_count, v_is_complete);
        -- The columns of one UPDATE see each other's new values, so the count goes up in a second.
        UPDATE JSON_TABLE(v_to_count, '$[*]' COLUMNS (id BIGINT PATH '$')) given STRAIGHT_JOIN sqlq_overrides o FORCE INDEX (PRIMARY) ON o.id = given.id
        SET o.due_at = LEAST(COALESCE(o.ends_at, TIMESTAMP '9999-01-01 00:00:00'), v_now + INTERVAL IF(o.looks = 1 AND v_is_complete, 1000000, 100000) MICROSECOND)
        WHERE o.looks < 2 OR NOT v_is_complete;
        UPDATE JSON_TABLE(v_to_count, '$[*]' COLUMNS (id BIGINT PATH '$')) given STRAIGHT_JOIN sqlq_overrides o FORCE INDEX (PRIMARY) ON o.id = given.id
        SET o.looks = o.looks + v_is_complete;
    END IF;
END;

-- For the operations that may run in a caller's transaction, where only READ COMMITTED sees every running job.
DROP PROCEDURE IF EXISTS sqlq_apply_due_overrides;
CREATE PROCEDURE sqlq_apply_due_overrides(p_is_safe BOOLEAN, OUT p_taken INT)
SQL SECURITY INVOKER BEGIN
    DECLARE v_is_due BOOLEAN;

    SET p_taken = 0;
    SELECT MIN(due_at) <= UTC_TIMESTAMP(6) INTO v_is_due FROM sqlq_overrides;
    IF v_is_due AND (p_is_safe OR /*M! @@tx_isolation */ /*!80000 @@transaction_isolation */ = 'READ-COMMITTED') THEN
        CALL sqlq_apply_overrides(p_taken);
    END IF;
END;
