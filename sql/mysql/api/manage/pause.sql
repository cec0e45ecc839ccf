-- CALL sqlq_pause(queue): stops workers claiming from the queue. Jobs already claimed still run. Safe to repeat.
-- Locks: the queue's row in sqlq_pauses, which workers only read.
DROP PROCEDURE IF EXISTS sqlq_pause;
CREATE PROCEDURE sqlq_pause(p_queue LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    IF p_queue IS NULL OR LENGTH(p_queue) NOT BETWEEN 1 AND 255 THEN
        CALL sqlq_refuse('the queue name must be text of 1 to 255 bytes');
    END IF;
    INSERT INTO sqlq_pauses VALUES (p_queue) ON DUPLICATE KEY UPDATE queue = queue;
END;
