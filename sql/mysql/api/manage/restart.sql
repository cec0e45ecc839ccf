-- CALL sqlq_restart(ids): does as sqlq_retry, but the jobs first forget their steps, checkpoints, progress and signals, as a batch's
-- members do. The result is the number of jobs that changed.
-- MySQL: it is one row, with the column changed.
-- Locks: waits for those jobs, in id order.
DROP PROCEDURE IF EXISTS sqlq_restart;
CREATE PROCEDURE sqlq_restart(p_ids LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    CALL sqlq_change_as(NULL, 'restart', p_ids);
END;
