-- sqlq_run_now(ids): makes ready the jobs in a JSON array that wait for their time. Limits and rates still bind.
-- Replies with their number.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_run_now;
CREATE VIEW sqlq_run_now (ids) AS SELECT NULL WHERE 0;
CREATE TRIGGER sqlq_run_now_call INSTEAD OF INSERT ON sqlq_run_now
BEGIN
    INSERT INTO sqlq_read_ids VALUES (NEW.ids);
    UPDATE sqlq_job_rows SET state = 'ready', due_at = NULL, wait_kind = NULL, waits_on = NULL, run_at = (SELECT now FROM sqlq_clock)
    WHERE id IN (SELECT value FROM json_each(NEW.ids)) AND +due_at IS NOT NULL;
    UPDATE sqlq_scratch SET reply = changes();
END;

-- statement: write
INSERT INTO sqlq_run_now (ids) VALUES (:ids);
-- statement: reply
SELECT value AS changed FROM sqlq_reply;
