-- sqlq_pause(queue): stops workers claiming from the queue. Jobs already claimed still run. Safe to repeat.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_pause;
CREATE VIEW sqlq_pause (queue) AS SELECT NULL WHERE 0;
CREATE TRIGGER sqlq_pause_call INSTEAD OF INSERT ON sqlq_pause
BEGIN
    SELECT RAISE(ABORT, 'sqlq: the queue name must be text of 1 to 255 bytes')
    WHERE NEW.queue IS NULL OR length(CAST(NEW.queue AS BLOB)) NOT BETWEEN 1 AND (SELECT name_bytes FROM sqlq_size_limits);
    INSERT OR IGNORE INTO sqlq_pauses (queue) VALUES (NEW.queue);
END;

-- statement: write
INSERT INTO sqlq_pause (queue) VALUES (:queue);
