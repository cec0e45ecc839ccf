-- sqlq_expire_jobs(job_ids): cancels jobs whose time has run out, and adds their number to sqlq_scratch.followed.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_expire_jobs;
CREATE VIEW sqlq_expire_jobs (job_ids) AS SELECT NULL WHERE 0;
CREATE TRIGGER sqlq_expire_jobs_call INSTEAD OF INSERT ON sqlq_expire_jobs
WHEN NEW.job_ids <> '[]'
BEGIN
    UPDATE sqlq_job_rows SET error = CASE WHEN started_at IS NULL THEN 'Expired: it did not start in time' ELSE 'Expired: its time ran out before another attempt' END
    WHERE id IN (SELECT value FROM json_each(NEW.job_ids));
    INSERT INTO sqlq_change_jobs VALUES ('cancel', NEW.job_ids);
    UPDATE sqlq_scratch SET followed = followed + json_array_length(NEW.job_ids);
END;
