-- sqlq_add_schedule(name, schedule, task, args, options, catch_up): stores a recurring task, or replaces it.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_add_schedule;
CREATE VIEW sqlq_add_schedule (name, schedule, task, args, options, catch_up) AS SELECT NULL, NULL, NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_add_schedule_call INSTEAD OF INSERT ON sqlq_add_schedule
BEGIN
    INSERT INTO sqlq_put_schedule VALUES (NEW.name, NEW.schedule, NEW.task, NEW.args, NEW.options, NEW.catch_up, 1);
END;

-- statement: write
INSERT INTO sqlq_add_schedule (name, schedule, task, args, options, catch_up)
VALUES (:name, :schedule, :task, :args, :options, :catch_up);
