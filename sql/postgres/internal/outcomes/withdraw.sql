-- sqlq_withdraw(job_ids): prepares jobs for cancelling or discarding. It has their gates promote again, since one of them
-- may have been next in line.
-- PostgreSQL: it also frees the unique keys of those that are not claimed.
-- Locks: waits for the unique keys first, so that no job is held while a producer is awaited; then the jobs in id order.
CREATE OR REPLACE FUNCTION sqlq_withdraw(p_job_ids bigint[]) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    v_job record;
BEGIN
    -- A second pass frees the key of a job that a worker handed back just before it was locked.
    FOR v_pass IN 1..2 LOOP
        -- With the statistics of a nearly empty queue, a join would read every key once for each job.
        FOR v_job IN
            SELECT id, task, unique_key FROM sqlq_job_rows
            WHERE id = ANY (p_job_ids) AND unique_key IS NOT NULL AND process_id IS NULL ORDER BY id
        LOOP
            DELETE FROM sqlq_unique_keys WHERE task = v_job.task AND unique_key = v_job.unique_key AND job_id = v_job.id;
        END LOOP;
        PERFORM FROM sqlq_job_rows WHERE id = ANY (p_job_ids) AND v_pass = 1 ORDER BY id FOR UPDATE;
    END LOOP;
    INSERT INTO sqlq_slots (gate, expires_at)
    SELECT DISTINCT g.gate, timestamptz 'epoch'
    FROM sqlq_job_rows j LEFT JOIN sqlq_tasks t ON t.name = j.task, sqlq_job_gates(j, t) g
    WHERE j.id = ANY (p_job_ids) AND (j.state = 'ready' OR j.waits_on IS NOT NULL);
    IF FOUND THEN
        PERFORM sqlq_wake();
    END IF;
END $$;
