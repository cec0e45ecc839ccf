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
