-- sqlq_claim_suspect(process): claims a crash suspect for a worker that holds no job, and returns its id.
-- The worker is given nothing more until that job ends, so the next crash has one culprit.
-- Locks: tries the job, then as sqlq_admit.
CREATE OR REPLACE FUNCTION sqlq_claim_suspect(p_process sqlq_processes) RETURNS bigint
LANGUAGE plpgsql AS $$
DECLARE
    v_id constant bigint := sqlq_next_suspect(p_process.id);
    v_job record;
    v_admission sqlq_admission;
BEGIN
    IF v_id IS NULL THEN
        RETURN NULL;
    END IF;
    -- coalesce keeps the planner on the primary key, and off the index of waiters.
    SELECT task, unique_key INTO v_job FROM sqlq_job_rows
    WHERE id = v_id AND coalesce(wait_kind, '') = 'suspect' FOR UPDATE SKIP LOCKED;
    IF NOT FOUND THEN
        RETURN NULL;
    END IF;
    UPDATE sqlq_job_rows SET state = 'ready', wait_kind = NULL, waits_on = NULL, due_at = NULL, run_at = sqlq_now() WHERE id = v_id;
    IF EXISTS (SELECT FROM sqlq_job_gates(v_id) WHERE gate IS NULL) THEN
        PERFORM sqlq_mark_claimed(p_process, 0, ARRAY[v_id], true, false);
        RETURN v_id;
    END IF;
    v_admission := sqlq_admit(v_id, v_job.task, v_job.unique_key);
    IF v_admission.verdict <> 'acquired' THEN
        RETURN NULL;
    END IF;
    PERFORM sqlq_mark_claimed(p_process, 0, ARRAY[v_id], false, v_admission.holds_slot);
    RETURN v_id;
END $$;
