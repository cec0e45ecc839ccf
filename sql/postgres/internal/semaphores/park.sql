-- sqlq_park(job_ids, gates): makes each job a waiter at the full gate in the same position.
-- Locks: none beyond the jobs and the gates, which the caller holds.
CREATE OR REPLACE FUNCTION sqlq_park(p_job_ids bigint[], p_gates text[]) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    UPDATE sqlq_job_rows
    SET waits_on = p_gates[array_position(p_job_ids, id)],
        state = CASE WHEN p_gates[array_position(p_job_ids, id)] LIKE 'rate:%' THEN 'scheduled' ELSE 'blocked' END
    WHERE id = ANY (p_job_ids);
END $$;
