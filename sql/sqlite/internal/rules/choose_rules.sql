-- sqlq_choose_rules(now): for each task and each setting, puts in force the declaration of the newest release that
-- counts. A release counts while a registered process carries its fingerprint, or while it is awaited, as it is between
-- a deploy's migrate and its first supervisor. Where no such release declares something, it stays as it is.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_choose_rules;
CREATE VIEW sqlq_choose_rules (now) AS SELECT NULL WHERE 0;
CREATE TRIGGER sqlq_choose_rules_call INSTEAD OF INSERT ON sqlq_choose_rules
BEGIN
    -- A rule is awaited no longer once some process carries it, under whichever fingerprint.
    UPDATE sqlq_declarations SET awaited_until = NULL
    WHERE awaited_until IS NOT NULL AND (awaited_until < NEW.now OR EXISTS (
        SELECT 1 FROM sqlq_declarations same
        WHERE same.subject = sqlq_declarations.subject AND same.name = sqlq_declarations.name
          AND same.body = sqlq_declarations.body AND same.fingerprint IN (SELECT fingerprint FROM sqlq_processes)));

    INSERT INTO sqlq_store_rules
    SELECT json_patch('{}', json_object(
               'tasks', json(nullif(tasks, '[]')),
               'queues', json(iif(settings -> 'queues' = 'null', '[]', settings -> 'queues')),
               'settings', json(iif(settings = '{}', NULL, json_patch((
                   SELECT json_object(
                       'default_queue_name', default_queue_name, 'default_priority', default_priority,
                       'max_attempts', max_attempts, 'destroy_failed_jobs', destroy_failed_jobs,
                       'preserve_finished_jobs', preserve_finished_jobs,
                       'default_concurrency_control_period', default_concurrency_control_period)
                   FROM sqlq_settings), settings)))))
    FROM (SELECT json_group_array(json(body)) FILTER (WHERE subject = 'task') AS tasks,
                 json_group_object(name, json(body)) FILTER (WHERE subject = 'setting') AS settings
          FROM sqlq_newly_chosen);
    -- A worker that could not follow a task's last rules may be able to follow these.
    DELETE FROM sqlq_unknown_tasks
    WHERE task IN (SELECT name FROM sqlq_newly_chosen WHERE subject = 'task') OR process_id NOT IN (SELECT id FROM sqlq_processes);
    UPDATE sqlq_declarations SET in_force = sqlq_declarations.fingerprint = chosen.fingerprint
    FROM sqlq_newly_chosen chosen WHERE sqlq_declarations.subject = chosen.subject AND sqlq_declarations.name = chosen.name;
END;

-- The declarations that should be in force, and are not yet.
DROP VIEW IF EXISTS sqlq_newly_chosen;
CREATE VIEW sqlq_newly_chosen AS
SELECT subject, name, fingerprint, body FROM (
    SELECT *, rank() OVER (PARTITION BY subject, name ORDER BY release_order DESC) AS age FROM sqlq_declarations
    WHERE awaited_until IS NOT NULL OR fingerprint IN (SELECT fingerprint FROM sqlq_processes))
WHERE age = 1 AND NOT in_force;
