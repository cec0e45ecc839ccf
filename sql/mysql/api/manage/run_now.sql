-- CALL sqlq_run_now(ids): makes ready the jobs in a JSON array that wait for their time. Limits and rates still bind.
-- A job's sleep ends, and its wait for a signal or a join times out if it has a timeout.
-- The result is the number of jobs that changed.
-- MySQL: it is one row, with the column changed.
-- Locks: waits for those jobs, in id order.
DROP PROCEDURE IF EXISTS sqlq_run_now;
CREATE PROCEDURE sqlq_run_now(p_ids LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    CALL sqlq_change_as(NULL, 'run_now', p_ids);
END;
