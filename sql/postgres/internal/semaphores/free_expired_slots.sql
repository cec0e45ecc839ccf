-- sqlq_free_expired_slots(): frees up to 1,000 expired slots and promotes the waiters at their gates.
-- Locks: tries each gate and its expired slots, then as sqlq_promote.
CREATE OR REPLACE FUNCTION sqlq_free_expired_slots() RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    v_now constant timestamptz := sqlq_now();
    v_gate text;
    v_gates text[];
    v_ids bigint[];
BEGIN
    v_ids := ARRAY(
        SELECT id FROM (SELECT id, gate FROM sqlq_slots WHERE expires_at <= v_now ORDER BY expires_at LIMIT 1000) expired
        WHERE sqlq_lock_gate(gate));
    IF v_ids <> '{}' THEN
        WITH freed AS (
            DELETE FROM sqlq_slots
            WHERE id = ANY (ARRAY(SELECT id FROM sqlq_slots WHERE id = ANY (v_ids) FOR UPDATE SKIP LOCKED)) RETURNING gate)
        SELECT ARRAY(
            SELECT DISTINCT gate FROM freed
            WHERE (SELECT id FROM sqlq_job_rows WHERE waits_on = gate ORDER BY queue LIMIT 1) IS NOT NULL)
        INTO v_gates;
        FOREACH v_gate IN ARRAY v_gates LOOP
            PERFORM sqlq_promote(v_gate, false);
        END LOOP;
    END IF;
END $$;
