-- sqlq_take_unique_key(task, key, job_id): gives the key to the job unless another has it. Returns the owner.
-- Locks: the key's row until the caller commits, which keeps the owner from starting before then.
-- Waits for an open transaction that is adding the same key.
CREATE OR REPLACE FUNCTION sqlq_take_unique_key(p_task text, p_key text, p_job_id bigint) RETURNS bigint
LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
DECLARE
    v_owner_id bigint;
BEGIN
    LOOP  -- The owner may start, and so free the key, between any two of these statements.
        INSERT INTO sqlq_unique_keys (task, unique_key, job_id) VALUES (p_task, p_key, p_job_id) ON CONFLICT DO NOTHING;
        IF FOUND THEN
            RETURN p_job_id;
        END IF;
        -- A job that was deleted by hand leaves its key behind, and must not absorb this one.
        SELECT k.job_id INTO v_owner_id FROM sqlq_unique_keys k
        WHERE k.task = p_task AND k.unique_key = p_key AND NOT EXISTS (SELECT FROM sqlq_job_rows j WHERE j.id = k.job_id);
        IF FOUND THEN
            DELETE FROM sqlq_unique_keys WHERE task = p_task AND unique_key = p_key AND job_id = v_owner_id;
            CONTINUE;
        END IF;
        SELECT job_id INTO v_owner_id FROM sqlq_unique_keys WHERE task = p_task AND unique_key = p_key FOR SHARE;
        IF FOUND THEN
            RETURN v_owner_id;
        END IF;
    END LOOP;
END $$;
