-- sqlq_begin(OUT own): makes what follows atomic. Joins the caller's transaction under a savepoint or,
-- under autocommit, opens its own at READ COMMITTED. sqlq_end closes either.
-- Locks: none.
-- An existing one is left in place, because a caller that found it missing would leave a transaction open.
CREATE PROCEDURE IF NOT EXISTS sqlq_begin(OUT p_own BOOLEAN)
SQL SECURITY INVOKER BEGIN
    -- MySQL has no @@in_transaction, but outside one a savepoint is forgotten at once.
    DECLARE CONTINUE HANDLER FOR 1305 SET p_own = TRUE;
    SET p_own = FALSE;
    SAVEPOINT sqlq_call;
    RELEASE SAVEPOINT sqlq_call;
    IF p_own THEN
        CALL sqlq_transaction('start');
    ELSE
        SAVEPOINT sqlq_call;
    END IF;
    IF @@group_concat_max_len < 1048576 THEN  -- id lists are built with GROUP_CONCAT, which cuts silently
        SET SESSION group_concat_max_len = 1048576;
    END IF;
END;
