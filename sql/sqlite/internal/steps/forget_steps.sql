-- sqlq_forget_steps(job_ids): deletes the steps, checkpoints, progress and signals of jobs that go or start afresh.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_forget_steps;
CREATE VIEW sqlq_forget_steps (job_ids) AS SELECT NULL WHERE 0;
CREATE TRIGGER sqlq_forget_steps_call INSTEAD OF INSERT ON sqlq_forget_steps
WHEN EXISTS (SELECT 1 FROM sqlq_long_jobs)
BEGIN
    DELETE FROM sqlq_long_jobs WHERE job_id IN (SELECT value FROM json_each(NEW.job_ids));
    DELETE FROM sqlq_steps WHERE job_id IN (SELECT value FROM json_each(NEW.job_ids));
    DELETE FROM sqlq_signals WHERE job_id IN (SELECT value FROM json_each(NEW.job_ids));
END;
