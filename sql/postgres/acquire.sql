-- sqlq_acquire(job_id): takes a slot at every gate of a locked job, or at none.
-- Returns the verdict: 'acquired', or 'full' or 'busy' with the gate that stopped it.
-- Locks: tries each gate.
CREATE OR REPLACE FUNCTION sqlq_acquire(p_job_id bigint) RETURNS sqlq_admission
LANGUAGE plpgsql AS $$
DECLARE
    v_gates text[];
    v_capacities integer[];
    v_lasts double precision[];
    v_slot_id bigint;
    v_admission sqlq_admission := ('acquired', NULL, false, NULL);
BEGIN
    SELECT coalesce(array_agg(gate), '{}'), array_agg(capacity), array_agg(lasts)
    INTO v_gates, v_capacities, v_lasts FROM sqlq_gates(p_job_id);

    FOR v_turn IN 1..cardinality(v_gates) LOOP
        IF NOT sqlq_lock_gate(v_gates[v_turn]) THEN  -- also when a publish has just declared a new key
            RETURN ('busy', v_gates[v_turn], false, NULL)::sqlq_admission;
        ELSIF (SELECT count(job_id) FROM sqlq_slots WHERE gate = v_gates[v_turn]) >= v_capacities[v_turn] THEN
            IF cardinality(v_gates) > 1 THEN
                PERFORM sqlq_pass_turn(p_job_id, array_remove(v_gates, v_gates[v_turn]));
            END IF;
            RETURN ('full', v_gates[v_turn], false, NULL)::sqlq_admission;
        END IF;
    END LOOP;

    FOR v_turn IN 1..cardinality(v_gates) LOOP
        IF v_gates[v_turn] = v_gates[v_turn + 1] THEN  -- one slot serves both
            v_lasts[v_turn + 1] := least(v_lasts[v_turn], v_lasts[v_turn + 1]);
        ELSE
            INSERT INTO sqlq_slots (job_id, gate, expires_at)
            VALUES (p_job_id, v_gates[v_turn], sqlq_now() + make_interval(secs => v_lasts[v_turn])) RETURNING id INTO v_slot_id;
            IF starts_with(v_gates[v_turn], 'limit:') THEN
                v_admission.holds_slot := true;
            ELSE
                v_admission.rate_slot_id := v_slot_id;
            END IF;
        END IF;
    END LOOP;
    RETURN v_admission;
END $$;
