-- sqlq_lock_gates(gates): locks the gates that it can, and gives the others. A gate's lock is the row of sqlq_gate_locks
-- that its name hashes to.
-- Locks: tries those rows. Nothing ever waits for one.
CREATE OR REPLACE FUNCTION sqlq_lock_gates(p_gates text[]) RETURNS text[]
LANGUAGE plpgsql AS $$
BEGIN
    RETURN ARRAY(
        SELECT gate FROM (SELECT DISTINCT unnest(p_gates) AS gate) gates
        WHERE (SELECT id FROM sqlq_gate_locks WHERE id = hashtext(gate) & 4095 FOR UPDATE SKIP LOCKED) IS NULL);
END $$;
