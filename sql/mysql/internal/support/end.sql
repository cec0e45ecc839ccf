-- sqlq_end(own, keep): keeps or undoes the work since sqlq_begin. Never commits the caller's transaction.
-- Locks: releases all of them, when the transaction is its own.
-- An existing one is left in place, because a caller that found it missing would leave a transaction open.
CREATE PROCEDURE IF NOT EXISTS sqlq_end(p_own BOOLEAN, p_keep BOOLEAN)
SQL SECURITY INVOKER BEGIN
    DECLARE CONTINUE HANDLER FOR 1305 BEGIN END;  -- a deadlock has already undone everything
    IF p_own THEN
        CALL sqlq_transaction(IF(p_keep, 'commit', 'rollback'));
    ELSEIF NOT p_own THEN
        IF NOT p_keep THEN
            ROLLBACK TO SAVEPOINT sqlq_call;
        END IF;
        RELEASE SAVEPOINT sqlq_call;
    END IF;
END;
