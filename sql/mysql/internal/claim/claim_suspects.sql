-- sqlq_claim_suspects(process_id, idle, tasks, is_listed, OUT claims): claims up to idle of the jobs that
-- sqlq_open_suspects gives. claims is a JSON array of their ids, or null.
-- A suspect that a gate stops stays in its own line. It reserves the gate's next free place for three seconds, or a
-- busy gate would never let it through.
-- Locks: tries the jobs and their gates' reservations, then as sqlq_admit.
DROP PROCEDURE IF EXISTS sqlq_claim_suspects;
CREATE PROCEDURE sqlq_claim_suspects(
    p_process_id BIGINT, p_idle INT, p_tasks LONGTEXT CHARSET utf8mb4, p_is_listed BOOLEAN, OUT p_claims LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_open, v_reservations, v_claims LONGTEXT CHARSET utf8mb4;
    DECLARE v_index, v_taken INT DEFAULT 0;
    DECLARE v_room INT;
    DECLARE v_id, v_rate_slot_id BIGINT;
    DECLARE v_needs_keys BOOLEAN;
    DECLARE v_verdict VARCHAR(10);
    DECLARE v_gate, v_own_gate, v_limit_gate, v_rate_gate VARBINARY(520);

    CALL sqlq_open_suspects(p_process_id, p_tasks, p_is_listed, p_idle + 100, v_open);
    suspects: WHILE v_index < JSON_LENGTH(v_open) DO
        SET v_id = JSON_EXTRACT(v_open, CONCAT('$[', v_index, '][0]')),
            v_room = JSON_EXTRACT(v_open, CONCAT('$[', v_index, '][1]')), v_index = v_index + 1;
        IF v_taken >= LEAST(p_idle, v_room) THEN
            LEAVE suspects;
        END IF;
        SELECT MAX(id) INTO v_id FROM sqlq_job_rows FORCE INDEX (PRIMARY)
        WHERE id = v_id AND wait_kind = 'suspect' FOR UPDATE SKIP LOCKED;
        IF v_id IS NULL THEN
            ITERATE suspects;
        END IF;
        SELECT needs_keys, own_gate, limit_gate, rate_gate INTO v_needs_keys, v_own_gate, v_limit_gate, v_rate_gate
        FROM sqlq_job_gates WHERE id = v_id;
        IF v_needs_keys THEN
            CALL sqlq_mark_claimed(p_process_id, CONCAT('[', v_id, ']'), TRUE, FALSE);
        ELSE
            SELECT CONCAT('[', GROUP_CONCAT(id), ']') INTO v_reservations FROM sqlq_slots FORCE INDEX (to_release)
            WHERE job_id = 0 AND gate IN (v_own_gate, v_limit_gate, v_rate_gate);
            SELECT CONCAT('[', GROUP_CONCAT(s.id), ']') INTO v_reservations
            FROM JSON_TABLE(v_reservations, '$[*]' COLUMNS (id BIGINT PATH '$')) given
            STRAIGHT_JOIN sqlq_slots s FORCE INDEX (PRIMARY) ON s.id = given.id FOR UPDATE /*!80000 OF s */ SKIP LOCKED;
            UPDATE JSON_TABLE(v_reservations, '$[*]' COLUMNS (id BIGINT PATH '$')) given
            STRAIGHT_JOIN sqlq_slots s FORCE INDEX (PRIMARY) ON s.id = given.id
            SET s.job_id = NULL, s.expires_at = '1970-01-01';
            CALL sqlq_admit(p_process_id, v_id, v_verdict, v_gate, v_rate_slot_id);
            IF v_verdict <> 'started' THEN
                INSERT INTO sqlq_slots (job_id, gate, expires_at)
                SELECT 0, gate, UTC_TIMESTAMP(6) + INTERVAL 3 SECOND
                FROM (SELECT v_own_gate AS gate UNION SELECT v_limit_gate UNION SELECT v_rate_gate) gates WHERE gate IS NOT NULL;
                ITERATE suspects;
            END IF;
        END IF;
        UPDATE sqlq_job_rows SET wait_kind = NULL, waits_on = NULL, due_at = NULL, suspect_group = COALESCE(suspect_group, 1)
        WHERE id = v_id;
        SET v_claims = CONCAT_WS(',', v_claims, v_id), v_taken = v_taken + 1;
    END WHILE;
    SET p_claims = CONCAT('[', v_claims, ']');
END;
