-- sqlq_forget_from(job_id, position): deletes a job's steps from this position on. The file also has sqlq_forget_error(job_id,
-- name), which does so from a stored error or a waiting join, unless any step but an error has been stored since.
-- sqlq_drop_error(job_id, name) deletes only that error, and leaves a gap among the positions.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_forget_from;
CREATE VIEW sqlq_forget_from (job_id, position) AS SELECT NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_forget_from_call INSTEAD OF INSERT ON sqlq_forget_from
BEGIN
    UPDATE sqlq_long_jobs
    SET steps = NEW.position - 1, earlier_steps = min(earlier_steps, NEW.position - 1), step_bytes = step_bytes - (
        SELECT coalesce(sum(length(CAST(value AS BLOB))), 0) FROM sqlq_steps WHERE job_id = NEW.job_id AND position >= NEW.position)
    WHERE job_id = NEW.job_id;
    DELETE FROM sqlq_steps WHERE job_id = NEW.job_id AND position >= NEW.position;
END;

DROP VIEW IF EXISTS sqlq_forget_error;
CREATE VIEW sqlq_forget_error (job_id, name) AS SELECT NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_forget_error_call INSTEAD OF INSERT ON sqlq_forget_error
BEGIN
    INSERT INTO sqlq_forget_from
    SELECT job_id, position FROM sqlq_steps s
    WHERE job_id = NEW.job_id AND name = NEW.name AND (state = 'failed' OR (kind = 'join' AND state = 'waiting'))
      AND NOT EXISTS (SELECT 1 FROM sqlq_steps later WHERE later.job_id = s.job_id AND later.position > s.position AND later.state <> 'failed');
END;

DROP VIEW IF EXISTS sqlq_drop_error;
CREATE VIEW sqlq_drop_error (job_id, name) AS SELECT NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_drop_error_call INSTEAD OF INSERT ON sqlq_drop_error
BEGIN
    UPDATE sqlq_long_jobs SET step_bytes = step_bytes - coalesce(
        (SELECT length(CAST(value AS BLOB)) FROM sqlq_steps WHERE job_id = NEW.job_id AND name = NEW.name AND state = 'failed'), 0)
    WHERE job_id = NEW.job_id;
    DELETE FROM sqlq_steps WHERE job_id = NEW.job_id AND name = NEW.name AND state = 'failed';
END;
