-- sqlq_claim_suspects(process, idle, tasks, is_listed): claims up to idle of the jobs that sqlq_open_suspects gives.
-- A suspect that a gate stops stays in its own line. It reserves the gate's next free place for three seconds, or a
-- busy gate would never let it through.
-- Returns the id of one that it claimed, or null.
-- Locks: tries the jobs and their gates' reservations, then as sqlq_admit.
CREATE OR REPLACE FUNCTION sqlq_claim_suspects(p_process sqlq_processes, p_idle integer, p_tasks text[], p_is_listed boolean)
RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    v_open record;
    v_job record;
    v_gates text[];
    v_needs_keys boolean;
    v_admission sqlq_admission;
    v_claimed bigint[] := '{}';
BEGIN
    FOR v_open IN SELECT * FROM sqlq_open_suspects(p_process, p_tasks, p_is_listed) LIMIT p_idle + 100 LOOP
        EXIT WHEN cardinality(v_claimed) >= least(p_idle, v_open.room);
        -- coalesce keeps the planner on the primary key, and off the index of waiters.
        SELECT task, unique_key INTO v_job FROM sqlq_job_rows
        WHERE id = v_open.id AND coalesce(wait_kind, '') = 'suspect' FOR UPDATE SKIP LOCKED;
        CONTINUE WHEN NOT FOUND;
        SELECT array_agg(DISTINCT gate), count(gate) < count(*) INTO v_gates, v_needs_keys FROM sqlq_job_gates(v_open.id);
        IF NOT v_needs_keys THEN
            UPDATE sqlq_slots SET job_id = NULL, expires_at = 'epoch'
            WHERE id = ANY (ARRAY(SELECT id FROM sqlq_slots WHERE job_id = 0 AND gate = ANY (v_gates) FOR UPDATE SKIP LOCKED));
            v_admission := sqlq_admit(v_open.id, v_job.task, v_job.unique_key);
            IF v_admission.verdict <> 'acquired' THEN
                INSERT INTO sqlq_slots (job_id, gate, expires_at) SELECT 0, unnest(v_gates), sqlq_now() + interval '3 s';
                CONTINUE;
            END IF;
        END IF;
        UPDATE sqlq_job_rows SET wait_kind = NULL, waits_on = NULL, due_at = NULL, suspect_group = coalesce(suspect_group, 1)
        WHERE id = v_open.id;
        PERFORM sqlq_mark_claimed(p_process, 0, ARRAY[v_open.id], v_needs_keys, NOT v_needs_keys AND v_admission.holds_slot);
        v_claimed := v_claimed || v_open.id;
    END LOOP;
    RETURN v_claimed[1];
END $$;
