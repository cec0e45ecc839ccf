-- sqlq_withdraw(job_ids): prepares jobs for cancelling or discarding. Frees the unique keys of those not claimed,
-- and has their gates promote again, since one of them may have been next in line.
-- Locks: waits for the unique keys first, so that no job is held while a producer is awaited; then the jobs in id order.
CREATE OR REPLACE FUNCTION sqlq_withdraw(p_job_ids bigint[]) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    -- A second pass frees the key of a job that a worker handed back just before it was locked.
    FOR v_pass IN 1..2 LOOP
        DELETE FROM sqlq_unique_keys k USING sqlq_job_rows j
        WHERE j.id = ANY (p_job_ids) AND j.process_id IS NULL
          AND (k.task, k.unique_key, k.job_id) = (j.task, j.unique_key, j.id);
        PERFORM FROM sqlq_job_rows WHERE id = ANY (p_job_ids) AND v_pass = 1 ORDER BY id FOR UPDATE;
    END LOOP;
    INSERT INTO sqlq_slots (gate, expires_at)
    SELECT DISTINCT g.gate, timestamptz 'epoch' FROM sqlq_job_rows j, sqlq_job_gates(j.id) g
    WHERE j.id = ANY (p_job_ids) AND (j.state = 'ready' OR j.waits_on IS NOT NULL) AND g.gate IS NOT NULL;
    IF FOUND THEN
        PERFORM sqlq_wake();
    END IF;
END $$;
