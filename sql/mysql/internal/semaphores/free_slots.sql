-- sqlq_free_slots(slot_ids, OUT freed_all): removes slots, and promotes the waiters at their gates.
-- MySQL: it leaves those whose gates it can't lock.
-- Locks: tries the gates and the slots, then as sqlq_promote_waiters.
DROP PROCEDURE IF EXISTS sqlq_free_slots;
CREATE PROCEDURE sqlq_free_slots(p_slot_ids LONGTEXT CHARSET utf8mb4, OUT p_freed_all BOOLEAN)
SQL SECURITY INVOKER BEGIN
    DECLARE v_lock_ids, v_busy, v_ids, v_gates LONGTEXT CHARSET utf8mb4;
    DECLARE v_promoted INT;

    SELECT CONCAT('[', GROUP_CONCAT(DISTINCT CRC32(s.gate) & 4095), ']') INTO v_lock_ids
    FROM JSON_TABLE(p_slot_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given STRAIGHT_JOIN sqlq_slots s FORCE INDEX (PRIMARY) ON s.id = given.id;
    CALL sqlq_lock_gates(v_lock_ids, v_busy);
    -- A plain read chooses, because a locking one can keep a row that it rejects.
    SELECT CONCAT('[', GROUP_CONCAT(s.id), ']'), GROUP_CONCAT(DISTINCT IF(
               (SELECT TRUE FROM sqlq_job_rows FORCE INDEX (to_promote) WHERE waits_on = s.gate LIMIT 1), HEX(s.gate), NULL))
    INTO v_ids, v_gates
    FROM JSON_TABLE(p_slot_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given STRAIGHT_JOIN sqlq_slots s FORCE INDEX (PRIMARY) ON s.id = given.id
    WHERE NOT FIND_IN_SET(CRC32(s.gate) & 4095, v_busy);
    SELECT CONCAT('[', GROUP_CONCAT(s.id), ']'), COUNT(*) = JSON_LENGTH(p_slot_ids) INTO v_ids, p_freed_all
    FROM JSON_TABLE(v_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_slots s FORCE INDEX (PRIMARY) ON s.id = given.id FOR UPDATE /*!80000 OF s */ SKIP LOCKED;
    DELETE s FROM JSON_TABLE(v_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given STRAIGHT_JOIN sqlq_slots s FORCE INDEX (PRIMARY) ON s.id = given.id;
    IF v_gates IS NOT NULL THEN
        CALL sqlq_promote_waiters(v_gates, FALSE, v_promoted);
    END IF;
END;
