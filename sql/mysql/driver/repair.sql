-- CALL sqlq_repair(): the part of sqlq_mend that never waits, which the dispatcher runs. It frees what jobs that were
-- deleted by hand still hold, and promotes the waiters behind a job that no worker's priority range covers. Returns one
-- row: promoted.
-- Locks: tries slots, unique keys, gates and waiters. Never waits.
DROP PROCEDURE IF EXISTS sqlq_repair;
CREATE PROCEDURE sqlq_repair()
SQL SECURITY INVOKER BEGIN
    DECLARE v_ids, v_busy LONGTEXT CHARSET utf8mb4;
    DECLARE v_task VARBINARY(255);
    DECLARE v_key VARBINARY(512);
    DECLARE v_gate VARBINARY(520) DEFAULT '';
    DECLARE v_job_id BIGINT;
    DECLARE v_own, v_locked, v_in_use BOOLEAN;
    DECLARE v_count, v_promoted INT DEFAULT 0;
    DECLARE c_dangling CURSOR FOR SELECT task, unique_key, job_id FROM sqlq_lost_keys;
    DECLARE CONTINUE HANDLER FOR NOT FOUND BEGIN END;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN CALL sqlq_end_change(v_own, FALSE); RESIGNAL; END;

    CALL sqlq_begin_change(v_own);
    CALL sqlq_allow_long_lists();
    SELECT CONCAT('[', GROUP_CONCAT(id), ']') INTO v_ids FROM (SELECT id FROM sqlq_lost_slots LIMIT 10000) lost;
    SELECT CONCAT('[', GROUP_CONCAT(s.id), ']') INTO v_ids
    FROM JSON_TABLE(v_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_slots s FORCE INDEX (PRIMARY) ON s.id = given.id FOR UPDATE /*!80000 OF s */ SKIP LOCKED;
    UPDATE JSON_TABLE(v_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_slots s FORCE INDEX (PRIMARY) ON s.id = given.id
    SET s.expires_at = '1970-01-01';

    OPEN c_dangling;
    dangling: LOOP
        SET v_task = NULL;
        FETCH c_dangling INTO v_task, v_key, v_job_id;
        IF v_task IS NULL THEN
            LEAVE dangling;
        END IF;
        CALL sqlq_lock_unique_key(v_task, v_key, v_job_id, v_locked);
        IF v_locked THEN
            CALL sqlq_free_unique_key(v_task, v_key, v_job_id);
        END IF;
    END LOOP;
    CLOSE c_dangling;

    gates: LOOP
        CALL sqlq_next_waited_gate(v_gate);
        IF v_gate IS NULL THEN
            LEAVE gates;
        END IF;
        -- A gate with slots in use promotes by itself when they end.
        SELECT COUNT(*) > 0 INTO v_in_use FROM sqlq_slots WHERE gate = v_gate;
        IF NOT v_in_use THEN
            CALL sqlq_lock_gates(JSON_ARRAY(CRC32(v_gate) & 4095), v_busy);
            IF v_busy = '' THEN
                CALL sqlq_promote_waiters(HEX(v_gate), TRUE, v_count);
                SET v_promoted = v_promoted + v_count;
            END IF;
        END IF;
    END LOOP;
    CALL sqlq_free_expired_slots();
    CALL sqlq_end_change(v_own, TRUE);
    SELECT v_promoted AS promoted;
END;
