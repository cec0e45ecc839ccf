-- CALL sqlq_retry(ids): makes the failed or cancelled jobs in a JSON array ready, with their attempts reset.
-- A dependent that has not run waits for its parents again. A batch has its failed and expired members retried, and also its
-- cancelled ones if it was cancelled itself. A job that is retried no longer expires.
-- The result is the number of jobs that changed.
-- MySQL: it is one row, with the column changed.
-- Locks: waits for those jobs, in id order.
DROP PROCEDURE IF EXISTS sqlq_retry;
CREATE PROCEDURE sqlq_retry(p_ids LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    CALL sqlq_change_as(NULL, 'retry', p_ids);
END;
