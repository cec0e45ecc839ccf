-- sqlq_count_members(note_ids): follows 'count' notes. It reopens the batches that had ended, and ends those with no member
-- left to wait for. A cancelled batch stays so if a failed member has only been cancelled too.
-- PostgreSQL: it first adds the notes to their batches' counts. A batch whose job is gone loses its other rows.
-- Locks: the caller holds the notes. Tries the batches' jobs, which guard the counts, then as sqlq_end_batches.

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

CREATE OR REPLACE FUNCTION sqlq_count_members(p_note_ids bigint[]) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    v_batches record;
    v_held bigint[];
    v_left bigint[];
BEGIN
    WITH noted AS MATERIALIZED (
        SELECT n.*, held.state, held.cancel_requested,
               held.state IS NULL AND (SELECT true FROM sqlq_job_rows WHERE id = n.batch_id) IS NOT NULL AS is_busy
        FROM (SELECT subject_id + 0 AS batch_id, array_agg(id) AS note_ids, max(tries) AS tries, sum(total) AS total,
                     sum(finished) AS finished, sum(failed) AS failed, sum(cancelled) AS cancelled,
                     min(after_id) FILTER (WHERE total > 0) AS added_after
              FROM sqlq_notes WHERE id = ANY (p_note_ids) GROUP BY 1) n
        LEFT JOIN LATERAL (SELECT state, cancel_requested FROM sqlq_job_rows WHERE id = n.batch_id FOR UPDATE SKIP LOCKED) held ON true
    ), counted AS (
        INSERT INTO sqlq_batch_counts AS c (id, total, finished, failed, cancelled)
        SELECT batch_id, total, finished, failed, cancelled FROM noted WHERE state IS NOT NULL
        ON CONFLICT (id) DO UPDATE
        SET total = c.total + excluded.total, finished = c.finished + excluded.finished, failed = c.failed + excluded.failed,
            cancelled = c.cancelled + excluded.cancelled
        RETURNING id, total - finished - failed - cancelled AS pending
    ), followed AS (
        DELETE FROM sqlq_notes WHERE id = ANY (ARRAY(SELECT unnest(note_ids) FROM noted WHERE NOT is_busy))
    ), latecomers AS (  -- A job that joins a batch while that is being cancelled is cancelled too.
        INSERT INTO sqlq_notes (kind, subject_id, after_id)
        SELECT 'cancel', batch_id, added_after FROM noted WHERE state = 'blocked' AND cancel_requested AND total > 0
    )
    SELECT (SELECT array_agg(id) FROM counted WHERE pending = 0) AS complete,
           array_agg(batch_id) FILTER (WHERE state = 'failed' OR (state = 'cancelled' AND failed + cancelled <> total)) AS to_reopen,
           array_agg(batch_id) FILTER (WHERE state IS NULL AND NOT is_busy) AS not_queued,
           array_agg(batch_id) FILTER (WHERE state = 'blocked' AND (SELECT NOT is_open FROM sqlq_batch_locks WHERE id = batch_id)) AS closed,
           bool_or(is_busy) AS any_is_busy, jsonb_object_agg(batch_id, tries) FILTER (WHERE tries > 0) AS tries
    INTO v_batches FROM noted;

    IF v_batches.to_reopen IS NOT NULL THEN
        PERFORM sqlq_set_ending('reopened', v_batches.to_reopen);
    END IF;
    IF v_batches.closed IS NOT NULL THEN  -- Its lock was held when it reopened.
        v_held := sqlq_open_batches(v_batches.closed);
    END IF;
    IF v_batches.complete IS NOT NULL THEN
        v_held := v_held || sqlq_end_batches(v_batches.complete);
    END IF;
    IF v_batches.not_queued IS NOT NULL THEN
        v_held := v_held || sqlq_drop_batches(v_batches.not_queued);
    END IF;
    IF v_batches.any_is_busy OR v_held <> '{}' THEN
        WITH renewed AS (  -- The producer may roll back, and then no other note would come.
            INSERT INTO sqlq_notes (kind, subject_id, tries)
            SELECT 'count', id, coalesce((v_batches.tries ->> id::text)::integer, 0) FROM unnest(v_held) id RETURNING id)
        SELECT array_agg(id) INTO v_left FROM renewed;
        PERFORM sqlq_put_off_notes(p_note_ids || v_left, true);
    END IF;
END $$;
