-- INSERT INTO sqlq_add_job VALUES (task, args, options): enqueues one job in the caller's transaction, as sqlq_enqueue does,
-- in a form that a trigger can use.
-- SQLite: it is another name for sqlq_enqueue.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_add_job;
CREATE VIEW sqlq_add_job (task, args, options) AS SELECT NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_add_job_call INSTEAD OF INSERT ON sqlq_add_job
BEGIN
    INSERT INTO sqlq_enqueue VALUES (NEW.task, NEW.args, NEW.options);
END;
