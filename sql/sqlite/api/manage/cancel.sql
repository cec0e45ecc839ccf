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
    UPDATE sqlq_job_rows
    SET state = 'cancelled', finished_at = (SELECT now FROM sqlq_clock), due_at = NULL, waits_on = NULL, unique_key = NULL
    WHERE id IN (SELECT value FROM json_each(NEW.ids)) AND state IN ('scheduled', 'ready', 'blocked');
    UPDATE sqlq_scratch SET reply = reply + changes();
END;

-- statement: write
INSERT INTO sqlq_cancel VALUES (:ids);
-- statement: reply
SELECT value AS changed FROM sqlq_reply;
