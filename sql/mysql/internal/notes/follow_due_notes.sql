-- sqlq_follow_due_notes(is_safe, OUT taken): calls sqlq_follow_notes if any note or expiry is due, and if the session is at
-- READ COMMITTED or the caller says that this transaction is safe. Call it inside sqlq_begin.
-- Locks: as sqlq_follow_notes.
DROP PROCEDURE IF EXISTS sqlq_follow_due_notes;
CREATE PROCEDURE sqlq_follow_due_notes(p_is_safe BOOLEAN, OUT p_taken INT)
SQL SECURITY INVOKER BEGIN
    SELECT ((SELECT MIN(due_at) FROM sqlq_notes) <= UTC_TIMESTAMP(6) OR (SELECT MIN(expires_at) FROM sqlq_terms) <= UTC_TIMESTAMP(6)) IS TRUE
    INTO p_taken;
    IF p_taken AND (p_is_safe OR /*M! @@tx_isolation */ /*!80000 @@transaction_isolation */ = 'READ-COMMITTED') THEN
        CALL sqlq_follow_notes(p_taken);
    ELSE
        SET p_taken = 0;
    END IF;
END;
