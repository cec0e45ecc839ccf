-- sqlq_expire_slots(job_ids): marks the jobs' concurrency slots as expired, which needs no gate's lock.
-- sqlq_free_expired_slots then frees them and promotes waiters, in this call or, if the gate is busy, in any worker's next.
-- Locks: waits for the slots, which only sqlq_free_expired_slots can hold.
CREATE OR REPLACE FUNCTION sqlq_expire_slots(p_job_ids bigint[]) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    UPDATE sqlq_slots SET expires_at = 'epoch' WHERE job_id = ANY (p_job_ids) AND left(gate, 6) = 'limit:';
END $$;
