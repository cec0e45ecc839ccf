-- sqlq_delete_notes(note_ids): deletes notes that have been followed.
-- Locks: the caller holds the notes.
DROP PROCEDURE IF EXISTS sqlq_delete_notes;
CREATE PROCEDURE sqlq_delete_notes(p_note_ids LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DELETE n FROM JSON_TABLE(p_note_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
    STRAIGHT_JOIN sqlq_notes n FORCE INDEX (PRIMARY) ON n.id = given.id;
END;
