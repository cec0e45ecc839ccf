-- CALL sqlq_cancel_as(who, ids): does as sqlq_cancel, and notes who cancelled each job. A batch's members get the same name.
-- Locks: as sqlq_withdraw.
DROP PROCEDURE IF EXISTS sqlq_cancel_as;
CREATE PROCEDURE sqlq_cancel_as(p_who LONGTEXT CHARSET utf8mb4, p_ids LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    CALL sqlq_change_as(p_who, 'cancel', p_ids);
END;
