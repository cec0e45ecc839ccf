-- CALL sqlq_resume(queue): lets workers claim from the queue again. Safe to repeat.
-- Locks: the queue's row in sqlq_pauses, which workers only read.
DROP PROCEDURE IF EXISTS sqlq_resume;
CREATE PROCEDURE sqlq_resume(p_queue LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    /*M!101108 SET STATEMENT innodb_snapshot_isolation = OFF FOR */
    DELETE FROM sqlq_pauses WHERE queue = CAST(p_queue AS BINARY);
END;
