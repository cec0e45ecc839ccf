-- sqlq_take_unique_keys(task, keys[], job_ids[]): gives each unique key to the first job of a group that asks for it, unless
-- another job has it.
-- PostgreSQL: the ids must rise. Returns each job's owner, which for a job with no key is itself.
-- Locks: as sqlq_take_unique_key. New keys are added in order, so that two calls don't deadlock over them.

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

CREATE OR REPLACE FUNCTION sqlq_take_unique_keys(p_task text, p_keys text[], p_job_ids bigint[]) RETURNS bigint[]
LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
DECLARE
    v_added_count integer;
BEGIN
    INSERT INTO sqlq_unique_keys (task, unique_key, job_id)
    SELECT p_task, key, id FROM unnest(p_keys, p_job_ids) AS given (key, id) WHERE key IS NOT NULL
    ORDER BY key COLLATE "C", id ON CONFLICT DO NOTHING;
    GET DIAGNOSTICS v_added_count = ROW_COUNT;
    IF v_added_count = cardinality(array_remove(p_keys, NULL)) THEN
        RETURN p_job_ids;
    END IF;

    -- As in sqlq_take_unique_key, a weak lock settles which keys are free before a stronger one is taken.
    PERFORM FROM sqlq_unique_keys WHERE task = p_task AND unique_key = ANY (p_keys) FOR KEY SHARE;
    -- A key that is free, or that another transaction is changing, is rare enough to be taken by itself.
    -- The jobs of this call are not stored yet, so their keys are told by their ids.
    RETURN ARRAY(
        WITH given AS (
            SELECT key, id, min(id) OVER (PARTITION BY key COLLATE "C") AS first_id
            FROM unnest(p_keys, p_job_ids) AS listed (key, id))
        SELECT CASE WHEN key IS NULL THEN id ELSE max(owner_id) OVER (PARTITION BY first_id) END
        FROM (
            SELECT *, CASE WHEN key IS NOT NULL AND id = first_id THEN coalesce((
                SELECT k.job_id FROM sqlq_unique_keys k
                WHERE k.task = p_task AND k.unique_key = given.key
                  AND (k.job_id = given.id OR (SELECT (j.expires_at <= sqlq_now()) IS NOT TRUE FROM sqlq_job_rows j WHERE j.id = k.job_id))
                FOR SHARE SKIP LOCKED), sqlq_take_unique_key(p_task, key, id)) END AS owner_id
            FROM given) owned
        ORDER BY id);
END $$;
