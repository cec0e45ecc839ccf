-- sqlq_promote_at_other_gates(job_id, gates): a job that one gate has stopped may have been promoted by another, whose
-- place is then unused. This asks the other to promote again, unless its next 1,000 waiters in that queue have this
-- job's keys. Those would only be stopped too, and the whole backlog would move back and forth between the two gates.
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
