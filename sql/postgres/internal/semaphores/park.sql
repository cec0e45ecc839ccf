-- sqlq_park(job_ids, gates): makes each job a waiter at the full gate in the same position.
-- Locks: none beyond the jobs and the gates, which the caller holds.
CREATE OR REPLACE FUNCTION sqlq_park(p_job_ids bigint[], p_gates text[]) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    UPDATE sqlq_job_rows j
    SET (waits_on, wait_kind, state) = (
        SELECT gate, wait_kind, CASE wait_kind WHEN 'rate' THEN 'scheduled' ELSE 'blocked' END
        FROM (SELECT gate, split_part(gate, ':', 1) AS wait_kind
              FROM (SELECT p_gates[array_position(p_job_ids, j.id)] AS gate) given) named)
    WHERE id = ANY (p_job_ids);
END $$;
