-- sqlq_drop_verdicts(note_ids): follows 'verdict' notes, and deletes each of those verdicts that no edge leads to.
-- A new note may be this transaction's own, which can't see what an overlapping one deletes. So unless its verdict goes now,
-- it is kept for one more look.
-- Locks: the caller holds the notes. Tries the verdicts, which only a call that is deleting them holds.
CREATE OR REPLACE FUNCTION sqlq_drop_verdicts(p_note_ids bigint[]) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    WITH dropped AS (
        DELETE FROM sqlq_verdicts WHERE job_id = ANY (ARRAY(
            SELECT v.job_id FROM sqlq_verdicts v
            WHERE v.job_id = ANY (ARRAY(SELECT subject_id FROM sqlq_notes WHERE id = ANY (p_note_ids)))
              AND (SELECT true FROM sqlq_edges WHERE parent_id = v.job_id ORDER BY parent_id LIMIT 1) IS NULL
            FOR UPDATE SKIP LOCKED))
        RETURNING job_id)
    DELETE FROM sqlq_notes WHERE id = ANY (p_note_ids) AND (tries > 0 OR subject_id IN (SELECT job_id FROM dropped));
    UPDATE sqlq_notes SET tries = 1 WHERE id = ANY (p_note_ids);
END $$;
