-- sqlq_change_jobs(action, job_ids): retries, restarts, cancels, discards or brings forward those of the jobs that the
-- action applies to. A batch's members are left to a note.
-- SQLite: replies with how many changed.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_change_jobs;
CREATE VIEW sqlq_change_jobs (action, job_ids) AS SELECT NULL, NULL WHERE 0;

CREATE TRIGGER sqlq_change_jobs_retry INSTEAD OF INSERT ON sqlq_change_jobs
WHEN NEW.action IN ('retry', 'restart')
BEGIN
    INSERT INTO sqlq_notes (kind, subject_id)
    SELECT iif(state = 'cancelled', iif(NEW.action = 'retry', 'restore', 'reset'), NEW.action), id FROM sqlq_job_rows
    WHERE id IN (SELECT value FROM json_each(NEW.job_ids)) AND task = 'pysqlq.batch'
      AND (+state IN ('failed', 'cancelled') OR (+state = 'blocked' AND NOT cancel_requested));
    -- A batch that has not ended is retried too, and counts if a member has failed.
    UPDATE sqlq_scratch SET reply = (
        SELECT count(*) FROM sqlq_batch_counts c CROSS JOIN sqlq_job_rows j USING (id)
        WHERE c.id IN (SELECT value FROM json_each(NEW.job_ids)) AND +j.state = 'blocked' AND c.failed > 0 AND NOT j.cancel_requested);
    UPDATE sqlq_job_rows SET expires_at = NULL
    WHERE id IN (SELECT value FROM json_each(NEW.job_ids)) AND +state IN ('failed', 'cancelled') AND +expires_at IS NOT NULL;
    UPDATE sqlq_long_jobs SET expires_at = NULL
    WHERE job_id IN (SELECT id FROM sqlq_job_rows WHERE id IN (SELECT value FROM json_each(NEW.job_ids)) AND +state IN ('failed', 'cancelled'));
    UPDATE sqlq_job_rows SET is_long = 0, needs_workflows = 0
    WHERE NEW.action = 'restart' AND id IN (SELECT value FROM json_each(NEW.job_ids)) AND +state IN ('failed', 'cancelled');
    INSERT INTO sqlq_forget_steps SELECT json_group_array(id) FROM sqlq_job_rows
    WHERE NEW.action = 'restart' AND id IN (SELECT value FROM json_each(NEW.job_ids)) AND NOT is_long;
    INSERT INTO sqlq_set_ending (ending, job_ids) VALUES ('reopened', NEW.job_ids);
    UPDATE sqlq_scratch SET reply = reply + changed;
END;

CREATE TRIGGER sqlq_change_jobs_cancel INSTEAD OF INSERT ON sqlq_change_jobs
WHEN NEW.action = 'cancel'
BEGIN
    INSERT INTO sqlq_withdraw VALUES (NEW.job_ids);
    -- A job that was cancelled because of a parent will now stay so, whatever becomes of that.
    UPDATE sqlq_job_rows SET wait_kind = NULL, waits_on = NULL WHERE id IN (SELECT value FROM json_each(NEW.job_ids)) AND +wait_kind = 'retry';
    -- A failed job that holds its key is no longer counted as failed, so that it can end again.
    INSERT INTO sqlq_note_endings
    SELECT 'reopened', json_group_array(id) FROM sqlq_job_rows
    WHERE id IN (SELECT value FROM json_each(NEW.job_ids)) AND +state = 'failed' AND keeps_turn;
    UPDATE sqlq_job_rows SET state = 'blocked' WHERE id IN (SELECT value FROM json_each(NEW.job_ids)) AND +state = 'failed' AND keeps_turn;
    UPDATE sqlq_job_rows SET cancel_requested = 1
    WHERE id IN (SELECT value FROM json_each(NEW.job_ids)) AND (state = 'claimed' OR +wait_kind = 'members');
    UPDATE sqlq_scratch SET reply = changes();
    INSERT INTO sqlq_notes (kind, subject_id)
    SELECT 'cancel', id FROM sqlq_batches WHERE id IN (SELECT value FROM json_each(NEW.job_ids)) AND +state = 'blocked';
    INSERT INTO sqlq_set_ending (ending, job_ids)
    SELECT 'cancelled', json_group_array(value) FROM json_each(NEW.job_ids)
    WHERE NOT EXISTS (SELECT 1 FROM sqlq_batch_counts c WHERE c.id = value);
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
    UPDATE sqlq_steps SET due_at = (SELECT now FROM sqlq_clock) WHERE (job_id, name) IN (  -- A sleep ends, and any other wait times out.
        SELECT id, iif(wait_kind = 'join', (SELECT awaited_join FROM sqlq_long_jobs l WHERE l.job_id = id), substr(waits_on, length(wait_kind) + 2)) FROM sqlq_job_rows
        WHERE id IN (SELECT value FROM json_each(NEW.job_ids)) AND +due_at IS NOT NULL AND +wait_kind IN ('sleep', 'signal', 'join'));
    UPDATE sqlq_job_rows SET state = 'ready', due_at = NULL, wait_kind = NULL, waits_on = NULL, run_at = (SELECT now FROM sqlq_clock)
    WHERE id IN (SELECT value FROM json_each(NEW.job_ids)) AND +due_at IS NOT NULL;
    UPDATE sqlq_scratch SET reply = changes();
    UPDATE sqlq_job_rows SET run_at = (SELECT now FROM sqlq_clock)  -- These become ready once the earlier job has ended.
    WHERE id IN (SELECT value FROM json_each(NEW.job_ids)) AND +wait_kind = 'debounce';
    UPDATE sqlq_scratch SET reply = reply + changes();
END;
