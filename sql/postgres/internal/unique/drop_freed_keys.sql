-- sqlq_drop_freed_keys(job_ids): deletes the rows of the keys that these jobs' claims freed, unless a producer has come
-- for them. If that producer rolls back, the row stays free, and sqlq_repair deletes it.
-- Locks: tries the keys' rows.
CREATE OR REPLACE FUNCTION sqlq_drop_freed_keys(p_job_ids bigint[]) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM sqlq_unique_keys WHERE ctid = ANY (ARRAY(
        SELECT (SELECT k.ctid FROM sqlq_unique_keys k
                WHERE (k.task, k.unique_key, k.job_id) = (j.task, j.freed_key, 0) FOR UPDATE SKIP LOCKED)
        FROM sqlq_job_rows j WHERE j.id = ANY (p_job_ids) AND j.freed_key IS NOT NULL));
END $$;
