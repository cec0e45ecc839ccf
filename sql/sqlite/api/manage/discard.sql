-- sqlq_discard(ids): deletes the jobs in a JSON array, except those claimed. Replies with their number.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_discard;
CREATE VIEW sqlq_discard (ids) AS SELECT NULL WHERE 0;
CREATE TRIGGER sqlq_discard_call INSTEAD OF INSERT ON sqlq_discard
BEGIN
    INSERT INTO sqlq_withdraw VALUES (NEW.ids);
    DELETE FROM sqlq_job_rows WHERE id IN (SELECT value FROM json_each(NEW.ids)) AND state <> 'claimed';
    UPDATE sqlq_scratch SET reply = changes();
END;

-- statement: write
INSERT INTO sqlq_discard VALUES (:ids);
-- statement: reply
SELECT value AS changed FROM sqlq_reply;
