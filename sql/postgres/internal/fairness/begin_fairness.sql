-- sqlq_begin_fairness(note_ids): follows 'fair' notes, and has claims look for fair keys from now on.
-- Locks: the caller holds the notes. Tries the row of sqlq_fairness.
CREATE OR REPLACE FUNCTION sqlq_begin_fairness(p_note_ids bigint[]) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    UPDATE sqlq_fairness SET is_used = true WHERE id = (SELECT id FROM sqlq_fairness WHERE id = 1 AND NOT is_used FOR UPDATE SKIP LOCKED);
    DELETE FROM sqlq_notes WHERE id = ANY (p_note_ids) AND (SELECT is_used FROM sqlq_fairness WHERE id = 1);
    PERFORM sqlq_put_off_notes(p_note_ids, true);
END $$;
