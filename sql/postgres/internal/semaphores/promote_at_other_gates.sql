-- sqlq_promote_at_other_gates(job_id, gates): a job stopped at one gate may have been promoted from these others.
-- Asks each to promote again, unless its next 1,000 waiters in that queue have this job's keys:
-- they would only follow it, and the whole backlog would swing between two gates.
-- Locks: the new rows.
CREATE OR REPLACE FUNCTION sqlq_promote_at_other_gates(p_job_id bigint, p_gates text[]) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO sqlq_slots (gate, expires_at)
    SELECT gate, 'epoch' FROM unnest(p_gates) gate, sqlq_job_rows j
    WHERE j.id = p_job_id AND EXISTS (
        SELECT FROM (
            SELECT * FROM sqlq_job_rows WHERE waits_on = gate AND queue = j.queue ORDER BY priority, id LIMIT 1000) w
        WHERE (w.task, w.concurrency_key, w.concurrency_limit, w.limit_key, w.rate_key)
              IS DISTINCT FROM (j.task, j.concurrency_key, j.concurrency_limit, j.limit_key, j.rate_key));
END $$;
