-- sqlq_restart(ids): does as sqlq_retry, but the jobs first forget their steps, checkpoints, progress and signals, as a batch's
-- members do. The result is the number of jobs that changed.
-- SQLite: it is the reply.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_restart;
CREATE VIEW sqlq_restart (ids) AS SELECT NULL WHERE 0;
CREATE TRIGGER sqlq_restart_call INSTEAD OF INSERT ON sqlq_restart
BEGIN
    INSERT INTO sqlq_read_ids VALUES (NEW.ids);
    INSERT INTO sqlq_resolve_ids VALUES ('restart', NEW.ids);
END;

-- statement: write
INSERT INTO sqlq_restart (ids) VALUES (:ids);
-- statement: reply
SELECT value AS changed FROM sqlq_reply;
