-- sqlq_publish(declarations): stores a release's rules, and lets sqlq_choose_rules say which are in force.
-- Every part of the JSON object is optional:
--   tasks        the rules of each task; sqlq_read_terms describes its "terms"
--   settings     all the settings; one that is left out has its default
--   queues       the priority of each queue that has one
--   overrides    single settings, or "queues", that the application's code gives
--   app          the application's name; an override that it gave before and now leaves out goes back to its default
--   fingerprint  names the release; without one, a publish changes only what no running release declares
--   starting     true if the caller is about to register with that fingerprint
--   only_new     true to leave out the tasks that are published already
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_publish;
CREATE VIEW sqlq_publish (declarations) AS SELECT NULL WHERE 0;
CREATE TRIGGER sqlq_publish_call INSTEAD OF INSERT ON sqlq_publish
BEGIN
    INSERT INTO sqlq_refuse_unfinished_copy VALUES (NULL);
    INSERT INTO sqlq_publish_release
    SELECT NEW.declarations, given,
           iif(given = '', 0, coalesce((SELECT max(release_order) FROM sqlq_declarations WHERE fingerprint = given),
                                       (SELECT max(release_order) + 1 FROM sqlq_declarations), 1)),
           now + 1800  -- Jobs that it holds up fail after twice as long.
    FROM sqlq_clock, (SELECT coalesce(NEW.declarations ->> 'fingerprint', '') AS given);
END;

DROP VIEW IF EXISTS sqlq_publish_release;
CREATE VIEW sqlq_publish_release (declarations, fingerprint, release_order, awaited_until) AS SELECT NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_publish_release_call INSTEAD OF INSERT ON sqlq_publish_release
BEGIN
    REPLACE INTO sqlq_declarations (subject, name, fingerprint, release_order, body, app, awaited_until)
    SELECT 'task', value ->> 'name', NEW.fingerprint, NEW.release_order, value, app, NEW.awaited_until
    FROM (SELECT NEW.declarations ->> 'only_new' AS only_new, NEW.declarations ->> 'app' AS app LIMIT 1), json_each(NEW.declarations, '$.tasks')
    WHERE only_new IS NOT 1 OR value ->> 'name' NOT IN (SELECT name FROM sqlq_tasks);
    REPLACE INTO sqlq_declarations (subject, name, fingerprint, release_order, body, app, awaited_until)
    SELECT 'setting', s.name, NEW.fingerprint, NEW.release_order, coalesce(in_code, in_whole, 'null'),
           iif(in_code IS NOT NULL OR NOT has_whole, NEW.declarations ->> 'app', NULL), NEW.awaited_until
    FROM (
        SELECT value AS name, NEW.declarations -> ('$.overrides.' || value) AS in_code,
               NEW.declarations -> iif(value = 'queues', '$.queues', '$.settings.' || value) AS in_whole,
               NEW.declarations -> iif(value = 'queues', '$.queues', '$.settings') IS NOT NULL AS has_whole
        FROM json_each('["queues", "default_queue_name", "default_priority", "max_attempts", "destroy_failed_jobs",
                         "preserve_finished_jobs", "default_concurrency_control_period"]')) s
    WHERE in_code IS NOT NULL OR has_whole OR NEW.declarations ->> 'app' = (
        SELECT d.app FROM sqlq_declarations d WHERE d.subject = 'setting' AND d.name = s.name
        ORDER BY d.release_order DESC LIMIT 1);

    -- While nothing runs there is no deploy to protect, so the last publish decides.
    UPDATE sqlq_declarations SET awaited_until = NULL
    WHERE NEW.declarations ->> 'starting' IS NOT 1 AND NOT EXISTS (SELECT 1 FROM sqlq_processes WHERE fingerprint IS NOT NULL)
      AND fingerprint <> NEW.fingerprint AND awaited_until IS NOT NULL;
    INSERT INTO sqlq_choose_rules SELECT now FROM sqlq_clock;
    UPDATE sqlq_declarations SET awaited_until = NULL WHERE fingerprint = '' AND awaited_until IS NOT NULL;
    DELETE FROM sqlq_declarations
    WHERE release_order BETWEEN 1 AND NEW.release_order - (SELECT remembered_releases FROM sqlq_size_limits) AND NOT in_force
      AND fingerprint NOT IN (SELECT fingerprint FROM sqlq_processes WHERE fingerprint IS NOT NULL);
END;

-- statement: write
INSERT INTO sqlq_publish (declarations) VALUES (:declarations);
