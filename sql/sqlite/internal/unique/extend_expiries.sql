-- sqlq_extend_expiries(job_ids, expires_at): a job that has absorbed a duplicate expires no earlier than the duplicate would
-- have, and never if that had no expiry.
-- SQLite: the enqueue calls it, with the jobs that own its keys and the duplicates' expiry.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_extend_expiries;
CREATE VIEW sqlq_extend_expiries (job_ids, expires_at) AS SELECT NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_extend_expiries_call INSTEAD OF INSERT ON sqlq_extend_expiries
WHEN NEW.job_ids <> '[]'
BEGIN
    -- max gives null if either time is. A job with steps may have set its expiry aside.
    UPDATE sqlq_job_rows SET expires_at = max(expires_at, NEW.expires_at) WHERE id IN (SELECT value FROM json_each(NEW.job_ids));
    UPDATE sqlq_long_jobs SET expires_at = max(expires_at, NEW.expires_at) WHERE job_id IN (SELECT value FROM json_each(NEW.job_ids));
END;
