-- sqlq_free_unique_keys(job_ids): lets new jobs take the keys of jobs that have just been claimed. Each key's row stays
-- until the claim ends, since a job that is handed back could not insert it again without waiting for a producer. The
-- routines after this one then drop the row, or give the key back.
-- Locks: none beyond the keys, which the caller holds.
CREATE OR REPLACE FUNCTION sqlq_free_unique_keys(p_job_ids bigint[]) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    -- With the statistics of a nearly empty queue, a join would read every key once for each job.
    UPDATE sqlq_unique_keys SET job_id = 0 WHERE ctid = ANY (ARRAY(
        SELECT (SELECT k.ctid FROM sqlq_unique_keys k WHERE (k.task, k.unique_key, k.job_id) = (j.task, j.freed_key, j.id))
        FROM sqlq_job_rows j WHERE j.id = ANY (p_job_ids) AND j.freed_key IS NOT NULL));
END $$;

-- sqlq_drop_freed_keys(holdings): deletes the rows of the keys that these claims freed, unless a producer has come
-- for them. If that producer rolls back, the row stays free, and sqlq_repair deletes it.
-- Locks: tries the keys' rows.
CREATE OR REPLACE FUNCTION sqlq_drop_freed_keys(p_holdings jsonb) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM sqlq_unique_keys WHERE ctid = ANY (ARRAY(
        SELECT (SELECT k.ctid FROM sqlq_unique_keys k
                WHERE (k.task, k.unique_key, k.job_id) = (j.task, j.freed_key, 0) FOR UPDATE SKIP LOCKED)
        FROM jsonb_to_recordset(p_holdings) j (task text, freed_key text) WHERE j.freed_key IS NOT NULL));
END $$;

-- sqlq_regain_unique_keys(job_ids): gives jobs that are being handed back their unique keys again, where those are free.
-- Locks: tries the keys' rows. The caller holds the jobs.
CREATE OR REPLACE FUNCTION sqlq_regain_unique_keys(p_job_ids bigint[]) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    v_job record;
BEGIN
    FOR v_job IN SELECT id, task, freed_key FROM sqlq_job_rows WHERE id = ANY (p_job_ids) AND freed_key IS NOT NULL ORDER BY id LOOP
        PERFORM FROM sqlq_unique_keys WHERE task = v_job.task AND unique_key = v_job.freed_key AND job_id = 0 FOR UPDATE SKIP LOCKED;
        IF FOUND THEN
            UPDATE sqlq_unique_keys SET job_id = v_job.id WHERE task = v_job.task AND unique_key = v_job.freed_key;
            UPDATE sqlq_job_rows SET unique_key = freed_key, freed_key = NULL WHERE id = v_job.id;
        END IF;
    END LOOP;
END $$;
