-- CALL sqlq_peek(process_id): whether sqlq_work has anything to do for this worker. Returns one row: wait, which is 0 for
-- now, the seconds until a slot expires or a note is due, or null.
-- Locks: none.
DROP PROCEDURE IF EXISTS sqlq_peek;
CREATE PROCEDURE sqlq_peek(p_process_id BIGINT)
SQL SECURITY INVOKER BEGIN
    CALL sqlq_peek_at(p_process_id, NULL);
END;
