-- sqlq_expire_slots(job_ids): marks the jobs' concurrency slots as expired. sqlq_free_expired_slots then frees them and promotes
-- waiters under the gate's lock, in this call or, if the gate is busy, in the next call of any worker.
-- Locks: waits for the slots, which only a sweep can hold.
CREATE OR REPLACE FUNCTION sqlq_expire_slots(p_job_ids bigint[]) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    UPDATE sqlq_slots SET expires_at = 'epoch' WHERE job_id = ANY (p_job_ids) AND left(gate, 6) = 'limit:';
END $$;
