-- sqlq_free_unique_keys(job_ids): lets new jobs take the keys of jobs that have just been claimed. Each key's row stays
-- until the claim ends, since a job that is handed back could not insert it again without waiting for a producer.
-- Locks: none beyond the keys, which the caller holds.
CREATE OR REPLACE FUNCTION sqlq_free_unique_keys(p_job_ids bigint[]) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    -- With the statistics of a nearly empty queue, a join would read every key once for each job.
    UPDATE sqlq_unique_keys SET job_id = 0 WHERE ctid = ANY (ARRAY(
        SELECT (SELECT k.ctid FROM sqlq_unique_keys k WHERE (k.task, k.unique_key, k.job_id) = (j.task, j.freed_key, j.id))
        FROM sqlq_job_rows j WHERE j.id = ANY (p_job_ids) AND j.freed_key IS NOT NULL));
END $$;
