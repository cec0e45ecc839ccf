-- sqlq_open_batches(batch_ids): lets producers add to these batches again.
-- PostgreSQL: returns those that it could not open.
-- Locks: tries their rows in sqlq_batch_locks.
CREATE OR REPLACE FUNCTION sqlq_open_batches(p_batch_ids bigint[]) RETURNS bigint[]
LANGUAGE plpgsql AS $$
BEGIN
    UPDATE sqlq_batch_locks SET is_open = true
    WHERE id = ANY (ARRAY(SELECT id FROM sqlq_batch_locks WHERE id = ANY (p_batch_ids) AND NOT is_open FOR UPDATE SKIP LOCKED));
    RETURN ARRAY(SELECT id FROM sqlq_batch_locks WHERE id = ANY (p_batch_ids) AND NOT is_open);
END $$;
