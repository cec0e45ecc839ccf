-- CALL sqlq_peek_schedules(): one row, with the time now, and next_at, which is when a scheduler must next look at
-- a stored schedule, or null if none is stored. Both are seconds since 1970.
-- Locks: none.
DROP PROCEDURE IF EXISTS sqlq_peek_schedules;
CREATE PROCEDURE sqlq_peek_schedules()
SQL SECURITY INVOKER BEGIN
    SELECT TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6)) / 1e6 AS now, MIN(next_at) AS next_at
    FROM sqlq_schedules WHERE `stored` = TRUE;
END;
