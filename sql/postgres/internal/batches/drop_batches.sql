-- sqlq_drop_batches(batch_ids): deletes the rows of those of the batches whose jobs are no longer kept.
-- Returns the batches that a producer is still adding to.
-- Locks: tries their rows in sqlq_batch_locks.
CREATE OR REPLACE FUNCTION sqlq_drop_batches(p_batch_ids bigint[]) RETURNS bigint[]
LANGUAGE plpgsql AS $$
DECLARE
    v_gone constant bigint[] := ARRAY(SELECT unnest(p_batch_ids) EXCEPT SELECT id FROM sqlq_jobs WHERE id = ANY (p_batch_ids));
BEGIN
    WITH dropped AS (
        DELETE FROM sqlq_batch_locks WHERE id = ANY (ARRAY(SELECT id FROM sqlq_batch_locks WHERE id = ANY (v_gone) FOR UPDATE SKIP LOCKED))
        RETURNING id)
    DELETE FROM sqlq_batch_counts WHERE id = ANY (ARRAY(SELECT id FROM dropped));
    RETURN ARRAY(SELECT id FROM sqlq_batch_locks WHERE id = ANY (v_gone));
END $$;
