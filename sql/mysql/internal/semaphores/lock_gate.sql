-- sqlq_lock_gate(gate, OUT locked): whether the caller now holds the gate's lock.
-- Locks: tries the row that the name hashes to. Nothing ever waits for one.
DROP PROCEDURE IF EXISTS sqlq_lock_gate;
CREATE PROCEDURE sqlq_lock_gate(p_gate VARBINARY(520), OUT p_locked BOOLEAN)
SQL SECURITY INVOKER BEGIN
    DECLARE v_id INT DEFAULT CRC32(p_gate) & 4095;
    SELECT COUNT(*) INTO p_locked FROM sqlq_gate_locks WHERE id = v_id FOR UPDATE SKIP LOCKED;
END;
