-- CALL sqlq_discard(ids): deletes the jobs in a JSON array, except those claimed. The result is their number.
-- MySQL: it is one row, with the column changed.
-- Locks: as sqlq_withdraw.
DROP PROCEDURE IF EXISTS sqlq_discard;
CREATE PROCEDURE sqlq_discard(p_ids LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    CALL sqlq_change_as(NULL, 'discard', p_ids);
END;
