-- sqlq_sweep(): frees up to 1,000 expired slots and promotes the waiters at their gates.
-- Locks: tries each gate and its expired slots, then as sqlq_promote.
CREATE OR REPLACE FUNCTION sqlq_sweep() RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    v_now constant timestamptz := sqlq_now();
    v_gate text;
    v_slot_ids bigint[];
BEGIN
    FOR v_gate, v_slot_ids IN
        SELECT gate, array_agg(id)
        FROM (SELECT gate, id FROM sqlq_slots WHERE expires_at <= v_now ORDER BY expires_at LIMIT 1000) expired
        GROUP BY gate
    LOOP
        IF sqlq_lock_gate(v_gate) THEN
            DELETE FROM sqlq_slots
            WHERE id = ANY (ARRAY(SELECT id FROM sqlq_slots WHERE id = ANY (v_slot_ids) FOR UPDATE SKIP LOCKED));
            PERFORM sqlq_promote(v_gate, false);
        END IF;
    END LOOP;
END $$;
