-- sqlq_end_batches(batch_ids): ends batches whose counts show no member left to wait for. One that was asked to cancel ends
-- cancelled. Any other finishes if all its members did, and otherwise fails.
-- PostgreSQL: it leaves one that has a note about its members, since following that note will bring it here again. Returns
-- the batches that a producer is still adding to.
-- Locks: the caller holds the batches' jobs. Tries their rows in sqlq_batch_locks.
CREATE OR REPLACE FUNCTION sqlq_end_batches(p_batch_ids bigint[]) RETURNS bigint[]
LANGUAGE plpgsql AS $$
DECLARE
    v_locked constant bigint[] := ARRAY(SELECT id FROM sqlq_batch_locks WHERE id = ANY (p_batch_ids) FOR UPDATE SKIP LOCKED);
    v_ending record;
BEGIN
    -- This statement sees the note of every producer that had the lock before.
    FOR v_ending IN
        WITH closed AS (
            UPDATE sqlq_batch_locks SET is_open = false WHERE id = ANY (ARRAY(
                SELECT unnest(v_locked)
                EXCEPT SELECT subject_id FROM sqlq_notes WHERE subject_id = ANY (v_locked)
                  AND kind IN ('count', 'cancel', 'retry', 'restore', 'restart', 'reset')))
            RETURNING id
        ), explained AS (
            UPDATE sqlq_job_rows j SET error = (
                SELECT 'Members did not succeed: ' || failed || ' failed and ' || cancelled || ' cancelled, of ' || total
                FROM sqlq_batch_counts c WHERE c.id = j.id AND finished < total)
            WHERE id = ANY (ARRAY(SELECT id FROM closed))
            RETURNING id, CASE WHEN cancel_requested THEN 'cancelled' WHEN error IS NULL THEN 'finished' ELSE 'failed' END AS ending
        )
        SELECT ending, array_agg(id) AS ids FROM explained GROUP BY ending
    LOOP
        PERFORM sqlq_set_ending(v_ending.ending, v_ending.ids);
    END LOOP;
    RETURN ARRAY(SELECT unnest(p_batch_ids) EXCEPT SELECT unnest(v_locked));
END $$;
