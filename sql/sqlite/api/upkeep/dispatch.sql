-- sqlq_dispatch(batch_size): makes ready up to batch_size (at most 10,000) scheduled jobs that are due, earliest first.
-- Before that it adds old tallies to the tasks' figures, and does as sqlq_follow_up. Returns one row: dispatched.
-- Locks: the write lock. It writes nothing while there is nothing to do.
DROP VIEW IF EXISTS sqlq_dispatch;
CREATE VIEW sqlq_dispatch (batch_size) AS SELECT NULL WHERE 0;
CREATE TRIGGER sqlq_dispatch_call INSTEAD OF INSERT ON sqlq_dispatch
BEGIN
    INSERT INTO sqlq_fold_tallies SELECT tallies_per_dispatch FROM sqlq_size_limits WHERE EXISTS (SELECT 1 FROM sqlq_tallies);
    INSERT INTO sqlq_apply_overrides SELECT now FROM sqlq_clock;
    INSERT INTO sqlq_follow_notes SELECT now FROM sqlq_clock;
    UPDATE sqlq_job_rows SET state = 'ready', due_at = NULL, wait_kind = NULL, waits_on = NULL WHERE id IN (
        SELECT id FROM sqlq_job_rows WHERE due_at <= (SELECT now FROM sqlq_clock)
        ORDER BY due_at, id LIMIT min(NEW.batch_size, (SELECT jobs_per_call FROM sqlq_size_limits)));
    UPDATE sqlq_scratch SET reply = changes();
END;

-- statement: write
INSERT INTO sqlq_dispatch (batch_size) VALUES (:batch_size);
-- statement: reply
SELECT value AS dispatched FROM sqlq_reply;
