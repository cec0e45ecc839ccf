-- sqlq_restart_from(ids, step): does as sqlq_retry to those of the jobs that have stored a step of this name. Each first
-- forgets that step and the later ones, and its checkpoint if that is later too. The result is the number of jobs that changed.
-- SQLite: it is the reply.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_restart_from;
CREATE VIEW sqlq_restart_from (ids, step) AS SELECT NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_restart_from_call INSTEAD OF INSERT ON sqlq_restart_from
BEGIN
    INSERT INTO sqlq_read_ids VALUES (NEW.ids);
    INSERT INTO sqlq_retry_from_step
    SELECT json_group_array(DISTINCT j.id), NEW.step || '' FROM json_each(replace(NEW.ids, '"', '')) given
    CROSS JOIN sqlq_job_rows j ON j.id = coalesce((SELECT a.job_id FROM sqlq_aliases a WHERE a.id = given.value), given.value)
    CROSS JOIN sqlq_steps s ON s.job_id = j.id AND s.name = NEW.step || '' WHERE +j.state IN ('failed', 'cancelled');
END;

DROP VIEW IF EXISTS sqlq_retry_from_step;
CREATE VIEW sqlq_retry_from_step (job_ids, step) AS SELECT NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_retry_from_step_call INSTEAD OF INSERT ON sqlq_retry_from_step
BEGIN
    UPDATE sqlq_long_jobs SET checkpoint = NULL  -- Release 0.2.0 stored only the time of a checkpoint.
    WHERE job_id IN (SELECT value FROM json_each(NEW.job_ids)) AND (
        SELECT coalesce(earlier_steps >= s.position, checkpoint_at >= s.stored_at) FROM sqlq_steps s WHERE s.job_id = sqlq_long_jobs.job_id AND s.name = NEW.step);
    INSERT INTO sqlq_forget_from SELECT job_id, position FROM sqlq_steps WHERE job_id IN (SELECT value FROM json_each(NEW.job_ids)) AND name = NEW.step;
    INSERT INTO sqlq_change_jobs VALUES ('retry', NEW.job_ids);
END;

-- statement: write
INSERT INTO sqlq_restart_from (ids, step) VALUES (:ids, :step);
-- statement: reply
SELECT value AS changed FROM sqlq_reply;
