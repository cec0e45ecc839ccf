-- sqlq_insert_jobs(task, args, options): does as sqlq_insert_group, for jobs with no options of their own. The commonest
-- call takes a shorter way: it has one job and no options, and its task has no keys, time or terms.
-- SQLite: it takes one job. The shorter way is in sqlq_enqueue itself, since each further trigger takes time, and this does
-- nothing if that has replied with an id.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_insert_jobs;
CREATE VIEW sqlq_insert_jobs (task, args, options) AS SELECT NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_insert_jobs_call INSTEAD OF INSERT ON sqlq_insert_jobs
WHEN (SELECT reply FROM sqlq_scratch) IS NULL
BEGIN
    INSERT INTO sqlq_check_json VALUES (
        NEW.args, 'arguments', (SELECT args_bytes FROM sqlq_size_limits), (SELECT args_depth FROM sqlq_size_limits));
    INSERT INTO sqlq_insert_group VALUES (NEW.task, json_array(NEW.args), NEW.options);
END;
