-- sqlq_acquire(job_id): takes a slot at every gate of a locked job, or at none.
-- Returns the verdict: 'acquired', or 'full' or 'busy' with the gate that stopped it.
-- Locks: tries each gate.
CREATE OR REPLACE FUNCTION sqlq_acquire(p_job_id bigint) RETURNS sqlq_admission
LANGUAGE plpgsql AS $$
DECLARE
    v_gates sqlq_gate[] := ARRAY(SELECT g FROM sqlq_job_gates(p_job_id) g);
    v_gate sqlq_gate;
    v_slot_id bigint;
    v_admission sqlq_admission := ('acquired', NULL, false, NULL);
BEGIN
    FOREACH v_gate IN ARRAY v_gates LOOP
        -- This is also taken for a null gate, which means that a publish has just given the task a key.
        IF NOT sqlq_lock_gate(v_gate.gate) THEN
            RETURN ('busy', v_gate.gate, false, NULL)::sqlq_admission;
        ELSIF (SELECT count(job_id) FROM sqlq_slots WHERE gate = v_gate.gate) >= v_gate.capacity THEN
            IF cardinality(v_gates) > 1 THEN
                PERFORM sqlq_promote_at_other_gates(p_job_id, ARRAY(SELECT gate FROM unnest(v_gates) WHERE gate <> v_gate.gate));
            END IF;
            RETURN ('full', v_gate.gate, false, NULL)::sqlq_admission;
        END IF;
    END LOOP;

    IF v_gates[1].gate = v_gates[2].gate THEN  -- The job's own key names its task's gate, so one slot serves both.
        v_gates[2].lasts := least(v_gates[1].lasts, v_gates[2].lasts);
        v_gates := v_gates[2:];
    END IF;
    FOREACH v_gate IN ARRAY v_gates LOOP
        INSERT INTO sqlq_slots (job_id, gate, expires_at)
        VALUES (p_job_id, v_gate.gate, sqlq_now() + make_interval(secs => v_gate.lasts)) RETURNING id INTO v_slot_id;
        IF starts_with(v_gate.gate, 'limit:') THEN
            v_admission.holds_slot := true;
        ELSE
            v_admission.rate_slot_id := v_slot_id;
        END IF;
    END LOOP;
    RETURN v_admission;
END $$;
