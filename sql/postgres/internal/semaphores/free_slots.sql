-- sqlq_free_slots(slot_ids): removes slots, and promotes the waiters at their gates.
-- PostgreSQL: it leaves those whose gates it can't lock, and returns whether it removed all.
-- Locks: tries the gates and the slots, then as sqlq_promote_waiters.
CREATE OR REPLACE FUNCTION sqlq_free_slots(p_slot_ids bigint[]) RETURNS boolean
LANGUAGE plpgsql AS $$
DECLARE
    v_busy_gates constant text[] := sqlq_lock_gates(ARRAY(SELECT gate FROM sqlq_slots WHERE id = ANY (p_slot_ids)));
    v_gates text[];
    v_freed integer;
BEGIN
    WITH freed AS (
        DELETE FROM sqlq_slots WHERE id = ANY (ARRAY(
            SELECT id FROM sqlq_slots WHERE id = ANY (p_slot_ids) AND gate <> ALL (v_busy_gates) FOR UPDATE SKIP LOCKED))
        RETURNING gate)
    SELECT array_agg(DISTINCT gate), count(*) INTO v_gates, v_freed FROM freed;
    PERFORM sqlq_promote_waiters(v_gates, false);
    RETURN v_freed = cardinality(p_slot_ids);
END $$;
