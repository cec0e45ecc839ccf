-- sqlq_drop_verdicts(note_ids): deletes each of these verdicts that no edge or join leads to.
-- PostgreSQL: it follows 'verdict' notes. A new note may be this transaction's own, which can't see what an overlapping
-- one deletes. So unless its verdict goes now, it is kept for one more look. A child may have been committed after its parent
-- had gone, and such a parent gets its 'joins' note here.
-- Locks: the caller holds the notes. Tries the verdicts, which only a call that is deleting them holds.
CREATE OR REPLACE FUNCTION sqlq_drop_verdicts(p_note_ids bigint[]) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO sqlq_notes (kind, subject_id, due_at)
    SELECT 'joins', job_id, (SELECT sqlq_now()) FROM (
        SELECT DISTINCT k.job_id FROM sqlq_notes n, LATERAL (SELECT job_id FROM sqlq_joins WHERE joined_id = n.subject_id ORDER BY joined_id LIMIT 10) k
        WHERE n.id = ANY (p_note_ids)) holder
    WHERE coalesce((SELECT true FROM sqlq_job_rows WHERE id = job_id), (SELECT true FROM sqlq_finished_rows WHERE id = job_id),
                   (SELECT true FROM sqlq_notes WHERE subject_id = job_id AND kind = 'joins' ORDER BY subject_id LIMIT 1)) IS NULL;
    WITH dropped AS (
        DELETE FROM sqlq_verdicts WHERE job_id = ANY (ARRAY(
            SELECT v.job_id FROM sqlq_verdicts v
            WHERE v.job_id = ANY (ARRAY(SELECT subject_id FROM sqlq_notes WHERE id = ANY (p_note_ids)))
              AND (SELECT true FROM sqlq_edges WHERE parent_id = v.job_id ORDER BY parent_id LIMIT 1) IS NULL
              AND (SELECT true FROM sqlq_joins WHERE joined_id = v.job_id ORDER BY joined_id LIMIT 1) IS NULL
            FOR UPDATE SKIP LOCKED))
        RETURNING job_id)
    DELETE FROM sqlq_notes WHERE id = ANY (p_note_ids) AND (tries > 0 OR subject_id IN (SELECT job_id FROM dropped));
    UPDATE sqlq_notes SET tries = 1 WHERE id = ANY (p_note_ids);
END $$;
