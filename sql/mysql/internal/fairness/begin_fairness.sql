-- sqlq_begin_fairness(note_ids): follows 'fair' notes, and has claims look for fair keys from now on.
-- Locks: the caller holds the notes. Tries the row of sqlq_fairness.
DROP PROCEDURE IF EXISTS sqlq_begin_fairness;
CREATE PROCEDURE sqlq_begin_fairness(p_note_ids LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_is_held BOOLEAN;

    SELECT COUNT(*) INTO v_is_held FROM sqlq_fairness WHERE id = 1 FOR UPDATE SKIP LOCKED;
    IF v_is_held THEN
        UPDATE sqlq_fairness SET is_used = TRUE WHERE id = 1;
        CALL sqlq_delete_notes(p_note_ids);
    ELSE
        CALL sqlq_put_off_notes(p_note_ids, TRUE);
    END IF;
END;
