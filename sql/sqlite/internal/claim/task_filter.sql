-- sqlq_task_filter(process_id, options): the tasks that a call may claim: those that it names if is_listed, and else all
-- the others. It joins the caller's choice, as sqlq_work_on takes it, with sqlq_left_tasks. Null names let every task pass.
-- For a worker without workflows the names include an empty one, which leaves out the jobs that need those.
-- SQLite: it sets sqlq_scratch.tasks to a JSON array of the names, with the empty one last, and is_listed beside it.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_task_filter;
CREATE VIEW sqlq_task_filter (process_id, options) AS SELECT NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_task_filter_call INSTEAD OF INSERT ON sqlq_task_filter
BEGIN
    SELECT RAISE(ABORT, 'sqlq: options must be a JSON object, in which "only" or "except" is an array of names')
    WHERE json_type(NEW.options) <> 'object' OR json_type(coalesce(NEW.options -> 'only', NEW.options -> 'except')) <> 'array';
    UPDATE sqlq_scratch SET is_listed = NEW.options -> 'only' IS NOT NULL, tasks = iif(
        NEW.options -> 'only' IS NOT NULL,
        (SELECT json_group_array(value) FROM json_each(NEW.options, '$.only')
         WHERE value NOT IN (SELECT task FROM sqlq_left_tasks WHERE process_id = NEW.process_id)),
        (SELECT nullif(json_group_array(value), '[]') FROM (
            SELECT value FROM json_each(NEW.options, '$.except')
            UNION ALL SELECT task FROM sqlq_left_tasks WHERE process_id = NEW.process_id)));
    UPDATE sqlq_scratch SET tasks = json_insert(coalesce(tasks, '[]'), '$[#]', '') WHERE (SELECT NOT workflows FROM sqlq_processes WHERE id = NEW.process_id);
END;
