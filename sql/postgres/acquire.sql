-- sqlq_acquire(job_id): takes a slot at every gate of a locked job, or at none.
-- Returns the verdict: 'acquired', or 'full' or 'busy' with the gate that stopped it.
-- Locks: tries each gate.
CREATE OR REPLACE FUNCTION sqlq_acquire(p_job_id bigint, OUT verdict text, OUT refused_at text, OUT holds_slot boolean)
LANGUAGE plpgsql AS $$
DECLARE
    v_gates text[];
    v_capacities integer[];
    v_lasts double precision[];
BEGIN
    SELECT coalesce(array_agg(gate), '{}'), array_agg(capacity), array_agg(lasts),
           coalesce(bool_or(gate LIKE 'limit:%'), false)
    INTO v_gates, v_capacities, v_lasts, holds_slot
    FROM (SELECT * FROM sqlq_gates(p_job_id) ORDER BY turn) in_order;

    FOR v_index IN 1..cardinality(v_gates) LOOP
        refused_at := v_gates[v_index];
        IF NOT sqlq_lock_gate(refused_at) THEN  -- also when a publish has just declared a new key
            verdict := 'busy';
            RETURN;
        ELSIF (SELECT count(job_id) FROM sqlq_slots WHERE gate = refused_at) >= v_capacities[v_index] THEN
            verdict := 'full';
            IF cardinality(v_gates) > 1 THEN
                PERFORM sqlq_pass_turn(p_job_id, array_remove(v_gates, refused_at));
            END IF;
            RETURN;
        END IF;
    END LOOP;

    INSERT INTO sqlq_slots (job_id, gate, expires_at)
    SELECT p_job_id, gate, sqlq_now() + make_interval(secs => lasts) FROM unnest(v_gates, v_lasts) taken (gate, lasts);
    verdict := 'acquired';
    refused_at := NULL;
END $$;
