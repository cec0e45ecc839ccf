-- sqlq_pass_turns(note_ids): where no job has an order key's turn, the first in line gets it. That one goes on to whatever
-- else it waits for: its parents, its time or a worker.
-- PostgreSQL: it follows 'turn' notes. Returns how many jobs got a turn.
-- Locks: the caller holds the notes. Tries each key's lock, which is that of the gate 'order:KEY', and its first job.
CREATE OR REPLACE FUNCTION sqlq_pass_turns(p_note_ids bigint[]) RETURNS integer
LANGUAGE plpgsql AS $$
DECLARE
    v_lines constant text[] := ARRAY(SELECT DISTINCT line FROM sqlq_notes WHERE id = ANY (p_note_ids));
    v_busy text[] := ARRAY(SELECT substr(unnest(sqlq_lock_gates(ARRAY(SELECT 'order:' || unnest(v_lines)))), 7));
    v_granted bigint[];
BEGIN
    -- Beside an old snapshot, finding that there is no edge could mean stepping over many dead ones.
    IF pg_sequence_last_value('sqlq_generation') > 0 OR (SELECT max(job_id) FROM sqlq_edges) IS NOT NULL THEN
        v_busy := v_busy || sqlq_yield_turns(ARRAY(SELECT unnest(v_lines) EXCEPT SELECT unnest(v_busy)));
        v_busy := v_busy || sqlq_pass_failures(ARRAY(SELECT unnest(v_lines) EXCEPT SELECT unnest(v_busy)));
    END IF;
    WITH heads AS MATERIALIZED (
        SELECT head.*, (SELECT true FROM sqlq_job_rows WHERE id = head.job_id FOR UPDATE SKIP LOCKED) AS is_held
        FROM (SELECT DISTINCT ON (order_key) * FROM (SELECT unnest(v_lines) COLLATE "C" EXCEPT SELECT unnest(v_busy)) keys (order_key),
                  sqlq_order_heads(order_key) ORDER BY order_key, place, place_offset) head
        WHERE head.place > 0
    ), granted AS (  -- A row that has changed since it was read has another address.
        UPDATE sqlq_terms SET place = 0 WHERE ctid = ANY (ARRAY(SELECT address FROM heads WHERE is_held)) RETURNING job_id, order_key, debounce_line
    ), noted AS (  -- A debounced job with steps is held until it has its turn.
        INSERT INTO sqlq_notes (kind, line)
        SELECT 'debounce', debounce_line FROM granted WHERE debounce_line IS NOT NULL AND (SELECT is_long FROM sqlq_job_rows WHERE id = job_id)
    )
    SELECT array_agg(job_id), v_busy || ARRAY(SELECT order_key FROM heads EXCEPT SELECT order_key FROM granted)
    INTO v_granted, v_busy FROM granted;
    IF v_granted IS NOT NULL THEN
        PERFORM sqlq_unblock_jobs(v_granted, 'order');
    END IF;

    DELETE FROM sqlq_notes WHERE id = ANY (p_note_ids) AND (v_busy = '{}' OR line NOT IN (SELECT unnest(v_busy)));
    IF v_busy <> '{}' THEN
        PERFORM sqlq_put_off_notes(p_note_ids, true);
    END IF;
    RETURN coalesce(cardinality(v_granted), 0);
END $$;
