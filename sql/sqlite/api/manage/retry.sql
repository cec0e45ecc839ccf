-- sqlq_retry(ids): makes the failed or cancelled jobs in a JSON array ready, with their attempts reset.
-- Replies with their number.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_retry;
CREATE VIEW sqlq_retry (ids) AS SELECT NULL WHERE 0;
CREATE TRIGGER sqlq_retry_call INSTEAD OF INSERT ON sqlq_retry
BEGIN
    INSERT INTO sqlq_read_ids VALUES (NEW.ids);
    UPDATE sqlq_job_rows
    SET state = 'ready', attempts = 0, crashes = 0, lone_crashes = 0, cancel_requested = 0,
        run_at = (SELECT now FROM sqlq_clock), started_at = NULL, finished_at = NULL, unknown_since = NULL
    WHERE id IN (SELECT value FROM json_each(NEW.ids)) AND state IN ('failed', 'cancelled');
    UPDATE sqlq_scratch SET reply = changes();
END;

-- statement: write
INSERT INTO sqlq_retry VALUES (:ids);
-- statement: reply
SELECT value AS changed FROM sqlq_reply;
