-- sqlq_lock_gates(gates): locks the gates that it can, and returns the others.
-- Locks: tries the rows that the names hash to. Nothing ever waits for one.
CREATE OR REPLACE FUNCTION sqlq_lock_gates(p_gates text[]) RETURNS text[]
LANGUAGE plpgsql AS $$
BEGIN
    RETURN ARRAY(
        SELECT gate FROM (SELECT DISTINCT unnest(p_gates) AS gate) gates
        WHERE (SELECT id FROM sqlq_gate_locks WHERE id = hashtext(gate) & 4095 FOR UPDATE SKIP LOCKED) IS NULL);
END $$;
