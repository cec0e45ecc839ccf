-- sqlq_resolve_ids(action, job_ids): the jobs that a caller's ids stand for. An alias stands for the job that it was merged into, and
-- a debounced job that has not started also for those that it is still to be merged with. An id whose job is
-- not committed stands for nothing, or a change could wait for its producer, or find the job only halfway through.
-- SQLite: only aliases need a look, as an enqueue merges at once. It goes on to do the action to those jobs.
-- The ids may be in quotes, and the caller has checked them with sqlq_read_ids.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_resolve_ids;
CREATE VIEW sqlq_resolve_ids (action, job_ids) AS SELECT NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_resolve_ids_call INSTEAD OF INSERT ON sqlq_resolve_ids
BEGIN
    INSERT INTO sqlq_change_jobs
    SELECT NEW.action, json_group_array(coalesce((SELECT job_id FROM sqlq_aliases a WHERE a.id = value), value))
    FROM json_each(replace(NEW.job_ids, '"', ''));
END;
