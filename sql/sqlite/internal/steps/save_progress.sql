-- sqlq_save_progress(process_id, seq, job_id, value): replaces the job's progress, unless the call is a late copy of an
-- earlier one. It is no step, so the job's expiry stays as it is.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_save_progress;
CREATE VIEW sqlq_save_progress (process_id, seq, job_id, value) AS SELECT NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_save_progress_call INSTEAD OF INSERT ON sqlq_save_progress
BEGIN
    UPDATE sqlq_job_rows SET is_long = 1 WHERE id = NEW.job_id AND NOT is_long;
    INSERT INTO sqlq_long_jobs (job_id) VALUES (NEW.job_id) ON CONFLICT DO NOTHING;
    UPDATE sqlq_long_jobs SET progress = NEW.value, checkpoint_by = NEW.process_id, checkpoint_seq = NEW.seq
    WHERE job_id = NEW.job_id AND (checkpoint_by = NEW.process_id AND checkpoint_seq > NEW.seq) IS NOT TRUE;
END;
