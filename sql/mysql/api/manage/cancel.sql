-- CALL sqlq_cancel(ids): cancels the waiting jobs in a JSON array and keeps their records. A claimed job runs on, and ends
-- cancelled unless it succeeds.
-- A batch has its members cancelled, and ends cancelled when they have all ended.
-- A failed job that holds its order key is cancelled too, and passes its turn on.
-- The result is the number of jobs that were cancelled or asked to stop.
-- MySQL: it is one row, with the column changed.
-- Locks: as sqlq_withdraw.
DROP PROCEDURE IF EXISTS sqlq_cancel;
CREATE PROCEDURE sqlq_cancel(p_ids LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    CALL sqlq_change_as(NULL, 'cancel', p_ids);
END;
