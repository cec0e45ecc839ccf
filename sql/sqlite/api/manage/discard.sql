-- sqlq_discard(ids): deletes the jobs in a JSON array, except those claimed. The result is their number.
-- SQLite: it is the reply.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_discard;
CREATE VIEW sqlq_discard (ids) AS SELECT NULL WHERE 0;
CREATE TRIGGER sqlq_discard_call INSTEAD OF INSERT ON sqlq_discard
BEGIN
    INSERT INTO sqlq_read_ids VALUES (NEW.ids);
    INSERT INTO sqlq_resolve_ids VALUES ('discard', NEW.ids);
END;

-- statement: write
INSERT INTO sqlq_discard (ids) VALUES (:ids);
-- statement: reply
SELECT value AS changed FROM sqlq_reply;
