-- sqlq_admit(process, rank, job_id): starts a locked job if its unique key and its gates allow.
-- Returns the verdict: 'started', 'full' with the gate, or 'busy' with the gate if one was the cause.
-- Locks: tries the job's unique key, then as sqlq_acquire.
CREATE OR REPLACE FUNCTION sqlq_admit(
    p_process sqlq_processes, p_rank integer, p_job_id bigint, OUT verdict text, OUT gate text)
LANGUAGE plpgsql AS $$
DECLARE
    v_task text;
    v_unique_key text;
    v_holds_slot boolean;
BEGIN
    SELECT task, unique_key INTO v_task, v_unique_key FROM sqlq_job_rows WHERE id = p_job_id;
    IF v_unique_key IS NOT NULL AND NOT sqlq_lock_unique_key(v_task, v_unique_key, p_job_id) THEN
        -- It may have been promoted, and its gates must not stand empty while that producer's transaction is open.
        INSERT INTO sqlq_slots (gate, expires_at)
        SELECT g.gate, 'epoch' FROM sqlq_gates(p_job_id) g WHERE EXISTS (SELECT FROM sqlq_job_rows WHERE waits_on = g.gate);
        verdict := 'busy';
        RETURN;
    END IF;
    SELECT * INTO verdict, gate, v_holds_slot FROM sqlq_acquire(p_job_id);
    IF verdict = 'acquired' THEN
        verdict := 'started';
        IF v_unique_key IS NOT NULL THEN
            DELETE FROM sqlq_unique_keys WHERE task = v_task AND unique_key = v_unique_key AND job_id = p_job_id;
        END IF;
        PERFORM sqlq_start(p_process, p_rank, ARRAY[p_job_id], false, v_holds_slot);
    END IF;
END $$;
