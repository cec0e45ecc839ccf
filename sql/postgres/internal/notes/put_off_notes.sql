-- sqlq_put_off_notes(note_ids, met_locks): leaves notes for a later call. If locks were in their way, they wait a little
-- longer each time, up to a second.
-- Locks: the caller holds the notes.
CREATE OR REPLACE FUNCTION sqlq_put_off_notes(p_note_ids bigint[], p_met_locks boolean) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    UPDATE sqlq_notes
    SET due_at = (SELECT sqlq_now()) + CASE WHEN p_met_locks THEN (tries + 1) ^ 2 ELSE 0 END * interval '1 ms',
        tries = CASE WHEN p_met_locks THEN least(tries + 1, 30) ELSE 0 END
    WHERE id = ANY (p_note_ids);
END $$;
