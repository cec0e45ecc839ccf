-- sqlq_run_now(ids): makes ready the jobs in a JSON array that wait for their time. Limits and rates still bind.
-- A job's sleep ends, and its wait for a signal or a join times out if it has a timeout.
-- The result is the number of jobs that changed.
-- SQLite: it is the reply.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_run_now;
CREATE VIEW sqlq_run_now (ids) AS SELECT NULL WHERE 0;
CREATE TRIGGER sqlq_run_now_call INSTEAD OF INSERT ON sqlq_run_now
BEGIN
    INSERT INTO sqlq_read_ids VALUES (NEW.ids);
    INSERT INTO sqlq_resolve_ids VALUES ('run_now', NEW.ids);
END;

-- statement: write
INSERT INTO sqlq_run_now (ids) VALUES (:ids);
-- statement: reply
SELECT value AS changed FROM sqlq_reply;
