-- CALL sqlq_pause(queue): stops workers claiming from the queue. Jobs already claimed still run. Safe to repeat.
-- Locks: the queue's row in sqlq_pauses, which workers only read.
DROP PROCEDURE IF EXISTS sqlq_pause;
CREATE PROCEDURE sqlq_pause(p_queue LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    CALL sqlq_check_name(p_queue, 'the queue name must be');
    /*M!101108 SET STATEMENT innodb_snapshot_isolation = OFF FOR */
    INSERT INTO sqlq_pauses (queue) VALUES (p_queue) ON DUPLICATE KEY UPDATE queue = queue;
END;
