-- The view sqlq_expiring: the jobs that an expiry can cancel. These wait, or have failed and hold their order key.
-- Locks: none.
DROP VIEW IF EXISTS sqlq_expiring;
CREATE VIEW sqlq_expiring AS
SELECT id, expires_at FROM sqlq_job_rows INDEXED BY sqlq_jobs_to_expire
WHERE expires_at IS NOT NULL AND process_id IS NULL AND (finished_at IS NULL OR place IS NOT NULL);
