-- sqlq_cancel(ids): cancels the waiting jobs in a JSON array and keeps their records. A claimed job runs on, and ends
-- cancelled unless it succeeds.
-- A batch has its members cancelled, and ends cancelled when they have all ended.
-- A failed job that holds its order key is cancelled too, and passes its turn on.
-- The result is the number of jobs that were cancelled or asked to stop.
-- SQLite: it is the reply.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_cancel;
CREATE VIEW sqlq_cancel (ids) AS SELECT NULL WHERE 0;
CREATE TRIGGER sqlq_cancel_call INSTEAD OF INSERT ON sqlq_cancel
BEGIN
    INSERT INTO sqlq_read_ids VALUES (NEW.ids);
    INSERT INTO sqlq_resolve_ids VALUES ('cancel', NEW.ids);
END;

-- statement: write
INSERT INTO sqlq_cancel (ids) VALUES (:ids);
-- statement: reply
SELECT value AS changed FROM sqlq_reply;
