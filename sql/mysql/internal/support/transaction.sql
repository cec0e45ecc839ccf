-- sqlq_transaction(step): starts, commits or rolls back. Apart from sqlq_begin and sqlq_end, because a trigger
-- can't call a procedure that has these statements, even in a branch that is not taken.
-- Locks: none.
-- An existing one is left in place, because a caller that found it missing would leave a transaction open.
CREATE PROCEDURE IF NOT EXISTS sqlq_transaction(p_step VARBINARY(10))
SQL SECURITY INVOKER BEGIN
    IF p_step = 'start' THEN
        SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
        START TRANSACTION;
    ELSEIF p_step = 'commit' THEN
        COMMIT AND NO CHAIN NO RELEASE;
    ELSE
        ROLLBACK AND NO CHAIN NO RELEASE;
    END IF;
END;
