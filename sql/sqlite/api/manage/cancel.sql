-- sqlq_cancel(ids): cancels the waiting jobs in a JSON array and keeps their records. A claimed job runs on,
-- and ends cancelled unless it succeeds. Replies with the number of both.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_cancel;
CREATE VIEW sqlq_cancel (ids) AS SELECT NULL WHERE 0;
CREATE TRIGGER sqlq_cancel_call INSTEAD OF INSERT ON sqlq_cancel
BEGIN
    INSERT INTO sqlq_withdraw VALUES (NEW.ids);
    UPDATE sqlq_job_rows SET cancel_requested = 1
    WHERE id IN (SELECT value FROM json_each(NEW.ids)) AND state = 'claimed';
    UPDATE sqlq_scratch SET reply = changes();
    INSERT INTO sqlq_set_ending (ending, job_ids) VALUES ('cancelled', NEW.ids);
    UPDATE sqlq_scratch SET reply = reply + changed;
END;

-- statement: write
INSERT INTO sqlq_cancel (ids) VALUES (:ids);
-- statement: reply
SELECT value AS changed FROM sqlq_reply;
