-- CALL sqlq_remove_schedule(name): removes a stored recurring task. Its jobs stay. Returns one row: changed, which is 1, or
-- 0 if there was none.
-- Locks: waits for the schedule's row.
DROP PROCEDURE IF EXISTS sqlq_remove_schedule;
CREATE PROCEDURE sqlq_remove_schedule(p_name LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    /*M!101108 SET STATEMENT innodb_snapshot_isolation = OFF FOR */
    DELETE FROM sqlq_schedules WHERE name = CAST(p_name AS BINARY) AND `stored`;
    SELECT ROW_COUNT() AS changed;
END;
