-- sqlq_save_checkpoint(process_id, seq, job_id, value, resumes, now): replaces the job's checkpoint, unless the call is a
-- late copy of an earlier one.
-- SQLite: a new value that a rerun would resume from resets the job's crashes.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_save_checkpoint;
CREATE VIEW sqlq_save_checkpoint (process_id, seq, job_id, value, resumes, now) AS SELECT NULL, NULL, NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_save_checkpoint_call INSTEAD OF INSERT ON sqlq_save_checkpoint
WHEN (SELECT checkpoint_by = NEW.process_id AND checkpoint_seq > NEW.seq FROM sqlq_long_jobs WHERE job_id = NEW.job_id) IS NOT TRUE
BEGIN
    UPDATE sqlq_job_rows SET crashes = 0, lone_crashes = 0
    WHERE id = NEW.job_id AND crashes > 0 AND NEW.resumes AND (SELECT checkpoint FROM sqlq_long_jobs WHERE job_id = NEW.job_id) IS NOT NEW.value;
    UPDATE sqlq_long_jobs SET checkpoint = NEW.value, checkpoint_at = NEW.now, checkpoint_by = NEW.process_id, checkpoint_seq = NEW.seq, earlier_steps = steps
    WHERE job_id = NEW.job_id;
END;
