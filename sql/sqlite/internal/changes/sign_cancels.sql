-- sqlq_sign_cancels(job_ids, who): notes who is cancelling these jobs, just before sqlq_change_jobs does it. It leaves out those
-- that a cancel won't change, and those that someone else has already cancelled.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_sign_cancels;
CREATE VIEW sqlq_sign_cancels (job_ids, who) AS SELECT NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_sign_cancels_call INSTEAD OF INSERT ON sqlq_sign_cancels
WHEN NEW.who IS NOT NULL
BEGIN
    UPDATE sqlq_job_rows SET cancelled_by = substr(NEW.who, 1, 255)
    WHERE id IN (SELECT value FROM json_each(NEW.job_ids)) AND cancelled_by IS NULL
      AND CASE state WHEN 'failed' THEN keeps_turn WHEN 'cancelled' THEN wait_kind = 'retry' ELSE state <> 'finished' END;
END;
