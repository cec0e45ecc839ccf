-- sqlq_refuse_unfinished_copy(): refuses the call if `pysqlq copy` has begun to fill this queue, and has not finished. Until
-- then sqlq_settings has no row, so an enqueue asks only when it has missed that. A claim need not ask, as no worker can register.
-- Locks: none.
DROP PROCEDURE IF EXISTS sqlq_refuse_unfinished_copy;
CREATE PROCEDURE sqlq_refuse_unfinished_copy()
SQL SECURITY INVOKER BEGIN
    DECLARE v_is_marked BOOLEAN;

    SELECT COUNT(*) INTO v_is_marked FROM sqlq_ledger WHERE part = 'unfinished copy';
    IF v_is_marked THEN
        CALL sqlq_refuse('this database holds an unfinished copy of a queue; let pysqlq copy finish, or run it again');
    END IF;
END;
