-- sqlq_drop_joins(note_ids): follows 'joins' notes, for jobs that are gone. It deletes a page of their rows in sqlq_joins, so that
-- the verdicts which those kept can go. A note stays for as long as its job has rows left.
-- PostgreSQL: returns how many rows went.
-- Locks: the caller holds the notes. Tries the rows.
CREATE OR REPLACE FUNCTION sqlq_drop_joins(p_note_ids bigint[]) RETURNS integer
LANGUAGE plpgsql AS $$
DECLARE
    v_dropped integer;
BEGIN
    WITH dropped AS (
        DELETE FROM sqlq_joins WHERE ctid = ANY (ARRAY(
            SELECT k.ctid FROM sqlq_notes n, LATERAL (
                SELECT ctid FROM sqlq_joins WHERE job_id = n.subject_id ORDER BY job_id, joined_id FOR UPDATE SKIP LOCKED) k
            WHERE n.id = ANY (p_note_ids) LIMIT sqlq_size_limit('notes per round')))
        RETURNING joined_id)
    INSERT INTO sqlq_notes (kind, subject_id, due_at) SELECT 'verdict', joined_id, (SELECT sqlq_now()) FROM dropped;
    GET DIAGNOSTICS v_dropped = ROW_COUNT;
    DELETE FROM sqlq_notes n
    WHERE id = ANY (p_note_ids) AND (SELECT true FROM sqlq_joins WHERE job_id = n.subject_id ORDER BY job_id, joined_id LIMIT 1) IS NULL;
    PERFORM sqlq_put_off_notes(p_note_ids, v_dropped = 0);
    RETURN v_dropped;
END $$;
