-- sqlq_lock_unique_keys(job_ids): locks the unique keys that these jobs own. Gives the jobs whose keys it could not lock,
-- because an open transaction has enqueued a duplicate.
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

-- sqlq_hold_unique_keys(job_ids, wait): locks the unique keys of the jobs that are not claimed, without freeing them.
-- Unless it may wait, it stops at the first job whose key an open transaction holds, and returns that job's id.
-- Locks: waits for the keys' rows or tries them, in the order of their jobs' ids.
CREATE OR REPLACE FUNCTION sqlq_hold_unique_keys(p_job_ids bigint[], p_wait boolean) RETURNS bigint
LANGUAGE plpgsql AS $$
DECLARE
    v_job record;
BEGIN
    FOR v_job IN
        SELECT id, task, unique_key FROM sqlq_job_rows
        WHERE id = ANY (p_job_ids) AND unique_key IS NOT NULL AND process_id IS NULL ORDER BY id
    LOOP
        IF p_wait THEN
            PERFORM FROM sqlq_unique_keys
            WHERE task = v_job.task AND unique_key = v_job.unique_key AND job_id = v_job.id FOR UPDATE;
        ELSIF sqlq_lock_unique_keys(ARRAY[v_job.id]) <> '{}' THEN
            RETURN v_job.id;
        END IF;
    END LOOP;
    RETURN NULL;
END $$;
