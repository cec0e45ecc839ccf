-- sqlq_change_jobs(action, job_ids): retries, cancels, discards or brings forward those of the jobs that the action
-- applies to. Replies with their number.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_change_jobs;
CREATE VIEW sqlq_change_jobs (action, job_ids) AS SELECT NULL, NULL WHERE 0;

CREATE TRIGGER sqlq_change_jobs_retry INSTEAD OF INSERT ON sqlq_change_jobs
WHEN NEW.action = 'retry'
BEGIN
    INSERT INTO sqlq_set_ending (ending, job_ids) VALUES ('reopened', NEW.job_ids);
    UPDATE sqlq_scratch SET reply = changed;
END;

CREATE TRIGGER sqlq_change_jobs_cancel INSTEAD OF INSERT ON sqlq_change_jobs
WHEN NEW.action = 'cancel'
BEGIN
    INSERT INTO sqlq_withdraw VALUES (NEW.job_ids);
    UPDATE sqlq_job_rows SET cancel_requested = 1
    WHERE id IN (SELECT value FROM json_each(NEW.job_ids)) AND state = 'claimed';
    UPDATE sqlq_scratch SET reply = changes();
    INSERT INTO sqlq_set_ending (ending, job_ids) VALUES ('cancelled', NEW.job_ids);
    UPDATE sqlq_scratch SET reply = reply + changed;
END;

CREATE TRIGGER sqlq_change_jobs_discard INSTEAD OF INSERT ON sqlq_change_jobs
WHEN NEW.action = 'discard'
BEGIN
    INSERT INTO sqlq_withdraw VALUES (NEW.job_ids);
    INSERT INTO sqlq_set_ending (ending, job_ids) VALUES ('discarded', NEW.job_ids);
    UPDATE sqlq_scratch SET reply = changed;
END;

CREATE TRIGGER sqlq_change_jobs_run_now INSTEAD OF INSERT ON sqlq_change_jobs
WHEN NEW.action = 'run_now'
BEGIN
    UPDATE sqlq_job_rows SET state = 'ready', due_at = NULL, wait_kind = NULL, waits_on = NULL, run_at = (SELECT now FROM sqlq_clock)
    WHERE id IN (SELECT value FROM json_each(NEW.job_ids)) AND +due_at IS NOT NULL;
    UPDATE sqlq_scratch SET reply = changes();
END;
