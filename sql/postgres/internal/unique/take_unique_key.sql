-- sqlq_take_unique_key(task, key, job_id): gives the key to the job unless another has it. Returns the owner.
-- A row whose job_id is 0 is a free key: its job has been claimed.
-- Locks: the key's row until the caller commits, which keeps the owner from starting before then.
-- Waits for an open transaction that is adding the same key.
CREATE OR REPLACE FUNCTION sqlq_take_unique_key(p_task text, p_key text, p_job_id bigint) RETURNS bigint
LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
DECLARE
    v_owner_id bigint;
BEGIN
    LOOP  -- The owner may be claimed, and so free the key, between any two of these statements.
        INSERT INTO sqlq_unique_keys (task, unique_key, job_id) VALUES (p_task, p_key, p_job_id) ON CONFLICT DO NOTHING;
        IF FOUND THEN
            RETURN p_job_id;
        END IF;
        -- This lock waits for a claim and keeps the next one out. Two producers that waited with FOR SHARE instead
        -- would deadlock as each took the freed key over.
        PERFORM FROM sqlq_unique_keys WHERE task = p_task AND unique_key = p_key FOR KEY SHARE;
        -- A job that was deleted by hand leaves its key behind, and that key is free too. So is an expired job's.
        SELECT k.job_id INTO v_owner_id FROM sqlq_unique_keys k
        WHERE k.task = p_task AND k.unique_key = p_key
          AND NOT EXISTS (SELECT FROM sqlq_job_rows j WHERE j.id = k.job_id AND (j.expires_at <= sqlq_now()) IS NOT TRUE);
        IF FOUND THEN
            UPDATE sqlq_unique_keys SET job_id = p_job_id WHERE task = p_task AND unique_key = p_key AND job_id = v_owner_id
            RETURNING job_id INTO v_owner_id;
        ELSE
            SELECT job_id INTO v_owner_id FROM sqlq_unique_keys WHERE task = p_task AND unique_key = p_key FOR SHARE;
        END IF;
        IF v_owner_id <> 0 THEN
            RETURN v_owner_id;
        END IF;
    END LOOP;
END $$;
