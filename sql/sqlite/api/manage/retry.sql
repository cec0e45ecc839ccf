-- sqlq_retry(ids): makes the failed or cancelled jobs in a JSON array ready, with their attempts reset.
-- A dependent that has not run waits for its parents again. A batch has its failed and expired members retried, and also its
-- cancelled ones if it was cancelled itself. A job that is retried no longer expires.
-- The result is the number of jobs that changed.
-- SQLite: it is the reply.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_retry;
CREATE VIEW sqlq_retry (ids) AS SELECT NULL WHERE 0;
CREATE TRIGGER sqlq_retry_call INSTEAD OF INSERT ON sqlq_retry
BEGIN
    INSERT INTO sqlq_read_ids VALUES (NEW.ids);
    INSERT INTO sqlq_resolve_ids VALUES ('retry', NEW.ids);
END;

-- statement: write
INSERT INTO sqlq_retry (ids) VALUES (:ids);
-- statement: reply
SELECT value AS changed FROM sqlq_reply;
