-- INSERT INTO sqlq_add_job VALUES (task, args, options): another name for sqlq_enqueue, as on the servers.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_add_job;
CREATE VIEW sqlq_add_job (task, args, options) AS SELECT NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_add_job_call INSTEAD OF INSERT ON sqlq_add_job
BEGIN
    INSERT INTO sqlq_enqueue VALUES (NEW.task, NEW.args, NEW.options);
END;
