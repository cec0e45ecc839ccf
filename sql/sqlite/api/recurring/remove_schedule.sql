-- sqlq_remove_schedule(name): removes a stored recurring task. Its jobs stay. Returns one row: changed, which is 1, or 0 if
-- there was none.
-- SQLite: replies with that number.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_remove_schedule;
CREATE VIEW sqlq_remove_schedule (name) AS SELECT NULL WHERE 0;
CREATE TRIGGER sqlq_remove_schedule_call INSTEAD OF INSERT ON sqlq_remove_schedule
BEGIN
    DELETE FROM sqlq_schedules WHERE name = NEW.name AND stored;
    UPDATE sqlq_scratch SET reply = changes();
END;

-- statement: write
INSERT INTO sqlq_remove_schedule (name) VALUES (:name);
-- statement: reply
SELECT value AS changed FROM sqlq_reply;
