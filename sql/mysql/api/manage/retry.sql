-- CALL sqlq_retry(ids): makes the failed or cancelled jobs in a JSON array ready, with their attempts reset.
-- Returns one row: changed.
-- A dependent that has not run waits for its parents again. A batch has its failed members retried, and also its
-- cancelled ones if it was cancelled itself. A job that is retried no longer expires.
-- Locks: waits for those jobs, in id order.
DROP PROCEDURE IF EXISTS sqlq_retry;
CREATE PROCEDURE sqlq_retry(p_ids LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    CALL sqlq_change_given('retry', p_ids);
END;
