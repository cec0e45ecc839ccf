-- sqlq_lock_unique_key(task, key, job_id): false while an open transaction has enqueued a duplicate of the job.
-- Locks: tries the key's row.
CREATE OR REPLACE FUNCTION sqlq_lock_unique_key(p_task text, p_key text, p_job_id bigint) RETURNS boolean
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM FROM sqlq_unique_keys WHERE task = p_task AND unique_key = p_key AND job_id = p_job_id FOR UPDATE SKIP LOCKED;
    RETURN FOUND OR NOT EXISTS (
        SELECT FROM sqlq_unique_keys WHERE task = p_task AND unique_key = p_key AND job_id = p_job_id);
END $$;
