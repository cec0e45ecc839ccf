-- sqlq_lock_gate(gate): whether the caller now holds the gate's lock.
-- Locks: tries the row that the name hashes to. Nothing ever waits for one.
CREATE OR REPLACE FUNCTION sqlq_lock_gate(p_gate text) RETURNS boolean
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM FROM sqlq_gate_locks WHERE id = hashtext(p_gate) & 4095 FOR UPDATE SKIP LOCKED;
    RETURN FOUND;
END $$;
