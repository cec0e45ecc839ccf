-- sqlq_review_joins(job_id, now): looks at jobs that wait at a join. Each becomes ready if all its jobs have ended, and otherwise
-- watches one that has not, as a dependent does.
-- SQLite: it is given one job, and spends from sqlq_scratch.allowance.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_review_joins;
CREATE VIEW sqlq_review_joins (job_id, now) AS SELECT NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_review_joins_call INSTEAD OF INSERT ON sqlq_review_joins
BEGIN
    INSERT INTO sqlq_watch_joined
    SELECT l.job_id, NEW.now, s.jobs, s.awaited_id FROM sqlq_long_jobs l CROSS JOIN sqlq_awaited_join s ON s.job_id = l.job_id AND s.name = l.awaited_join
    WHERE l.job_id = NEW.job_id;
END;

DROP VIEW IF EXISTS sqlq_watch_joined;
CREATE VIEW sqlq_watch_joined (job_id, now, jobs, awaited_id) AS SELECT NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_watch_joined_call INSTEAD OF INSERT ON sqlq_watch_joined
BEGIN
    UPDATE sqlq_scratch SET allowance = allowance - 1 - NEW.jobs / 4;
    UPDATE sqlq_job_rows SET state = 'ready', due_at = NULL, wait_kind = NULL, waits_on = NULL, run_at = NEW.now
    WHERE id = NEW.job_id AND NEW.awaited_id IS NULL;
    UPDATE sqlq_job_rows SET is_watched = 1 WHERE id = NEW.awaited_id;
    UPDATE sqlq_job_rows SET waits_on = 'job:' || NEW.awaited_id WHERE id = NEW.job_id AND NEW.awaited_id IS NOT NULL;
END;
