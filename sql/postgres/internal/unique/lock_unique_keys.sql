-- sqlq_lock_unique_keys(job_ids): locks the unique keys that these jobs own. Returns the jobs whose keys it could not
-- lock, because an open transaction has enqueued a duplicate.
-- Locks: tries the keys' rows.
CREATE OR REPLACE FUNCTION sqlq_lock_unique_keys(p_job_ids bigint[]) RETURNS bigint[]
LANGUAGE plpgsql AS $$
BEGIN
    RETURN ARRAY(
        SELECT j.id FROM sqlq_job_rows j WHERE j.id = ANY (p_job_ids) AND j.unique_key IS NOT NULL AND CASE
            WHEN (SELECT true FROM sqlq_unique_keys k
                  WHERE (k.task, k.unique_key, k.job_id) = (j.task, j.unique_key, j.id) FOR UPDATE SKIP LOCKED) THEN false
            ELSE (SELECT true FROM sqlq_unique_keys k WHERE (k.task, k.unique_key, k.job_id) = (j.task, j.unique_key, j.id)) END);
END $$;
