-- sqlq_lock_gates(lock_ids, OUT busy): locks the gates that it can, and gives the others. A gate's lock is the row of
-- sqlq_gate_locks that its name hashes to.
-- MySQL: it takes a JSON array of those rows' ids, which are CRC32(gate) & 4095, and gives a list of them.
-- Locks: tries those rows. Nothing ever waits for one.
DROP PROCEDURE IF EXISTS sqlq_lock_gates;
CREATE PROCEDURE sqlq_lock_gates(p_lock_ids LONGTEXT CHARSET utf8mb4, OUT p_busy LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_count INT;
    DECLARE v_locked LONGTEXT CHARSET utf8mb4;
    SELECT COUNT(*), COALESCE(GROUP_CONCAT(l.id), '') INTO v_count, v_locked FROM JSON_TABLE(p_lock_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_gate_locks l FORCE INDEX (PRIMARY) ON l.id = given.id FOR UPDATE /*!80000 OF l */ SKIP LOCKED;
    SET p_busy = '';
    IF v_count < JSON_LENGTH(p_lock_ids) THEN
        SELECT GROUP_CONCAT(id) INTO p_busy FROM JSON_TABLE(p_lock_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
        WHERE NOT FIND_IN_SET(id, v_locked);
    END IF;
END;
