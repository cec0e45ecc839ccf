-- sqlq_admit(job_id, task, unique_key): takes a locked job's slots and frees its unique key, if both allow.
-- Returns as sqlq_acquire does, or 'busy' with no gate. After 'acquired' the caller must mark the job claimed.
-- Locks: tries the job's unique key, then as sqlq_acquire.
CREATE OR REPLACE FUNCTION sqlq_admit(p_job_id bigint, p_task text, p_unique_key text) RETURNS sqlq_admission
LANGUAGE plpgsql AS $$
DECLARE
    v_admission sqlq_admission;
BEGIN
    IF p_unique_key IS NOT NULL AND NOT sqlq_lock_unique_key(p_task, p_unique_key, p_job_id) THEN
        -- An open transaction relies on the job's unique key. The job may have been promoted, so its gates promote
        -- another.
        INSERT INTO sqlq_slots (gate, expires_at)
        SELECT g.gate, 'epoch' FROM sqlq_job_gates(p_job_id) g WHERE EXISTS (SELECT FROM sqlq_job_rows WHERE waits_on = g.gate);
        v_admission.verdict := 'busy';
        RETURN v_admission;
    END IF;
    v_admission := sqlq_acquire(p_job_id);
    IF v_admission.verdict = 'acquired' AND p_unique_key IS NOT NULL THEN
        DELETE FROM sqlq_unique_keys WHERE task = p_task AND unique_key = p_unique_key AND job_id = p_job_id;
    END IF;
    RETURN v_admission;
END $$;
