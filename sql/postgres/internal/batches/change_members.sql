-- sqlq_change_members(note_ids): follows the notes that ask for a batch's members to be changed, a page at a time.
--   'cancel'   Cancels those that have not ended, or that hold their order keys, in the name of whoever cancelled the batch.
--   'retry'    Retries those that failed or expired.
--   'restore'  Also retries those that were cancelled, since the batch itself was.
--   'restart' and 'reset' are as those two, and have the members forget their steps.
-- After the last member, a 'count' note replaces the note.
-- PostgreSQL: returns how many members it read.
-- Locks: the caller holds the notes. Tries the members, which have no unique keys to wait for.
CREATE OR REPLACE FUNCTION sqlq_change_members(p_note_ids bigint[]) RETURNS integer
LANGUAGE plpgsql AS $$
DECLARE
    v_page_size constant integer := sqlq_size_limit('notes per round');
    v_note sqlq_notes;
    v_page bigint[];
    v_wanted bigint[];
    v_locked bigint[];
    v_busy_id bigint;
    v_read integer := 0;
BEGIN
    FOR v_note IN SELECT * FROM sqlq_notes WHERE id = ANY (p_note_ids) LOOP
        EXIT WHEN v_read >= v_page_size;
        v_page := ARRAY(
            SELECT job_id FROM sqlq_members WHERE batch_id = v_note.subject_id AND job_id > v_note.after_id
              -- A cancel overtakes a retry that is still under way.
              AND (v_note.kind = 'cancel' OR (SELECT NOT cancel_requested FROM sqlq_job_rows WHERE id = v_note.subject_id))
            ORDER BY job_id LIMIT v_page_size);
        v_read := v_read + greatest(cardinality(v_page), 10);  -- A small batch costs as much as ten members.
        v_wanted := ARRAY(
            SELECT id FROM sqlq_job_rows WHERE id = ANY (v_page) AND CASE v_note.kind
                WHEN 'cancel' THEN state NOT IN ('failed', 'cancelled') OR wait_kind = 'retry' OR (state = 'failed' AND keeps_turn)
                ELSE state = 'failed' OR wait_kind = 'members' OR (state = 'cancelled' AND (
                    v_note.kind IN ('restore', 'reset') OR (expires_at <= finished_at AND starts_with(error, 'Expired:')))) END);
        v_locked := ARRAY(SELECT id FROM sqlq_job_rows WHERE id = ANY (v_wanted) FOR UPDATE SKIP LOCKED);
        v_busy_id := (SELECT min(id) FROM (SELECT unnest(v_wanted) EXCEPT SELECT unnest(v_locked)) busy (id));
        PERFORM sqlq_sign_cancels(v_locked, cancelled_by) FROM sqlq_job_rows WHERE id = v_note.subject_id AND v_note.kind = 'cancel';
        PERFORM sqlq_change_jobs(CASE v_note.kind WHEN 'restore' THEN 'retry' WHEN 'reset' THEN 'restart' ELSE v_note.kind END, v_locked);

        IF v_busy_id IS NULL AND cardinality(v_page) < v_page_size THEN
            UPDATE sqlq_notes SET kind = 'count', due_at = DEFAULT WHERE id = v_note.id;
        ELSE
            UPDATE sqlq_notes SET after_id = coalesce(v_busy_id - 1, v_page[v_page_size]) WHERE id = v_note.id;
            PERFORM sqlq_put_off_notes(ARRAY[v_note.id], v_busy_id IS NOT NULL AND v_locked = '{}');
        END IF;
    END LOOP;
    RETURN v_read;
END $$;
