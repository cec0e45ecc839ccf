-- sqlq_expire_jobs(job_ids): cancels a page of the jobs whose expiry has passed, unless they are running.
-- SQLite: the caller chooses the jobs, as sqlq_expiring shows them. Their number is added to sqlq_scratch.followed.
-- Locks: the write lock.

-- The view sqlq_expiring: the jobs that an expiry can cancel. These wait, or have failed and hold their order key.
-- Locks: none.
DROP VIEW IF EXISTS sqlq_expiring;
CREATE VIEW sqlq_expiring AS
SELECT id, expires_at FROM sqlq_job_rows INDEXED BY sqlq_jobs_to_expire
WHERE expires_at IS NOT NULL AND process_id IS NULL AND (finished_at IS NULL OR place IS NOT NULL);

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
