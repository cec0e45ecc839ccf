-- sqlq_put_off_notes(note_ids, met_locks): leaves notes for a later call. If locks were in their way, they wait a little
-- longer each time, up to a second.
-- MySQL: the file also has sqlq_delete_notes, for the notes that need no later call.
-- Locks: the caller holds the notes.
DROP PROCEDURE IF EXISTS sqlq_put_off_notes;
CREATE PROCEDURE sqlq_put_off_notes(p_note_ids LONGTEXT CHARSET utf8mb4, p_met_locks BOOLEAN)
SQL SECURITY INVOKER BEGIN
    DECLARE v_now DATETIME(6) DEFAULT UTC_TIMESTAMP(6);
    UPDATE JSON_TABLE(p_note_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_notes n FORCE INDEX (PRIMARY) ON n.id = given.id
    SET n.due_at = v_now + INTERVAL IF(p_met_locks, 1000 * (n.tries + 1) * (n.tries + 1), 0) MICROSECOND,
        n.tries = IF(p_met_locks, LEAST(n.tries + 1, 30), 0);
END;

-- sqlq_delete_notes(note_ids): deletes notes that have been followed.
-- Locks: the caller holds the notes.
DROP PROCEDURE IF EXISTS sqlq_delete_notes;
CREATE PROCEDURE sqlq_delete_notes(p_note_ids LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DELETE n FROM JSON_TABLE(p_note_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_notes n FORCE INDEX (PRIMARY) ON n.id = given.id;
END;
