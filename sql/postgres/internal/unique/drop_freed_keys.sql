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
