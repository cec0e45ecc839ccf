-- sqlq_claim_suspects(process_id, idle, start_within, tasks, is_listed, OUT claims): claims up to idle of the jobs that
-- sqlq_open_suspects gives and sqlq_task_filter allows, those of the largest groups first.
-- A suspect that a gate stops stays in its own line. It reserves the gate's next free place for three seconds, or a busy
-- gate would never let it through.
-- MySQL: claims is a list of their ids, or null.
-- Locks: tries the jobs and their gates' reservations, then as sqlq_admit_jobs.
DROP PROCEDURE IF EXISTS sqlq_claim_suspects;
CREATE PROCEDURE sqlq_claim_suspects(
    p_process_id BIGINT, p_idle INT, p_start_within DOUBLE, p_tasks LONGTEXT CHARSET utf8mb4, p_is_listed BOOLEAN,
    OUT p_claims LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_open, v_reservations, v_admitted, v_stopped, v_absorbing LONGTEXT CHARSET utf8mb4;
    DECLARE v_index, v_taken INT DEFAULT 0;
    DECLARE v_room INT;
    DECLARE v_id BIGINT;
    DECLARE v_met_busy_gate BOOLEAN;
    DECLARE v_ends VARCHAR(5);

    CALL sqlq_open_suspects(p_process_id, p_tasks, p_is_listed, p_idle + 100, v_open);
    suspects: WHILE v_index < JSON_LENGTH(v_open) DO
        SET v_id = JSON_EXTRACT(v_open, CONCAT('$[', v_index, '][0]')),
            v_room = JSON_EXTRACT(v_open, CONCAT('$[', v_index, '][1]')), v_index = v_index + 1;
        IF v_taken >= LEAST(p_idle, v_room) THEN
            LEAVE suspects;
        END IF;
        SELECT MAX(id) INTO v_id FROM sqlq_job_rows FORCE INDEX (PRIMARY)
        WHERE id = v_id AND wait_kind = 'suspect'
          AND (expires_at <= UTC_TIMESTAMP(6) + INTERVAL ROUND(COALESCE(p_start_within, 0) * 1e6) MICROSECOND) IS NOT TRUE FOR UPDATE SKIP LOCKED;
        IF v_id IS NULL THEN
            ITERATE suspects;
        END IF;
        SELECT CONCAT('[', GROUP_CONCAT(s.id), ']') INTO v_reservations
        FROM sqlq_gate_names g STRAIGHT_JOIN sqlq_slots s FORCE INDEX (to_count) ON s.gate = g.gate AND s.job_id = 0 WHERE g.id = v_id;
        SELECT CONCAT('[', GROUP_CONCAT(s.id), ']') INTO v_reservations
        FROM JSON_TABLE(v_reservations, '$[*]' COLUMNS (id BIGINT PATH '$')) given
        STRAIGHT_JOIN sqlq_slots s FORCE INDEX (PRIMARY) ON s.id = given.id FOR UPDATE /*!80000 OF s */ SKIP LOCKED;
        UPDATE JSON_TABLE(v_reservations, '$[*]' COLUMNS (id BIGINT PATH '$')) given
        STRAIGHT_JOIN sqlq_slots s FORCE INDEX (PRIMARY) ON s.id = given.id
        SET s.job_id = NULL, s.expires_at = '1970-01-01';
        CALL sqlq_admit_jobs(CONCAT('[', v_id, ']'), 1, 1, p_start_within, v_admitted, v_stopped, v_absorbing, v_met_busy_gate, v_ends);
        IF v_admitted IS NOT NULL THEN
            CALL sqlq_start_jobs(p_process_id, CONCAT('[', v_id, ']'), p_start_within);
            UPDATE sqlq_job_rows SET wait_kind = NULL, waits_on = NULL, due_at = NULL, suspect_group = COALESCE(suspect_group, 1)
            WHERE id = v_id;
            SET p_claims = CONCAT_WS(',', p_claims, v_id), v_taken = v_taken + 1;
        ELSEIF v_stopped IS NOT NULL THEN
            INSERT INTO sqlq_slots (job_id, gate, expires_at)
            VALUES (0, UNHEX(JSON_UNQUOTE(JSON_EXTRACT(v_stopped, '$[1]'))), UTC_TIMESTAMP(6) + INTERVAL 3 SECOND);
        END IF;
    END WHILE;
END;
