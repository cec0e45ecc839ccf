-- sqlq_begin_steps(job_id, expires_at): prepares a running job for its steps. Its expiry is set aside, so that it can resume after a
-- wait or a deploy. sqlq_settle_steps puts that back if the job errs.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_begin_steps;
CREATE VIEW sqlq_begin_steps (job_id, expires_at) AS SELECT NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_begin_steps_call INSTEAD OF INSERT ON sqlq_begin_steps
BEGIN
    UPDATE sqlq_job_rows SET is_long = 1, expires_at = NULL WHERE id = NEW.job_id;
    INSERT INTO sqlq_long_jobs (job_id, expires_at) VALUES (NEW.job_id, NEW.expires_at) ON CONFLICT DO UPDATE SET expires_at = NEW.expires_at;
END;
