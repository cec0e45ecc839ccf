-- sqlq_insert_group(task, jobs, options): validates a call, applies the published rules, and adds a group of jobs of one
-- task. A job's own options override the group's. Gives the ids in order.
-- SQLite: the caller has checked the jobs: each is its arguments as JSON text, or an object of "args" and its own options.
-- Replies with the id of a single job, or else with the ids separated by commas.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_insert_group;
CREATE VIEW sqlq_insert_group (task, jobs, options) AS SELECT NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_insert_group_call INSTEAD OF INSERT ON sqlq_insert_group
BEGIN
    INSERT INTO sqlq_check_call VALUES (NEW.task, NEW.options);
    INSERT INTO sqlq_check_ties VALUES (NEW.task, NEW.jobs, NEW.options);
    INSERT INTO sqlq_add_keys VALUES (NEW.task, NEW.jobs, NEW.options);
    INSERT INTO sqlq_read_terms VALUES (NEW.task, NEW.jobs, NEW.options);

    INSERT INTO sqlq_insert_rows
    SELECT NEW.task, coalesce((SELECT read_key FROM sqlq_scratch), NEW.jobs), NEW.options, c.now,
           -- The sequence moves only when the caller's statement ends, so it may be behind the table.
           1 + max(coalesce((SELECT seq FROM sqlite_sequence WHERE name = 'sqlq_job_rows'), 0),
                   coalesce((SELECT max(id) FROM sqlq_job_rows), 0)),
           coalesce(NEW.options ->> 'queue', t.queue, s.default_queue_name),
           coalesce(NEW.options ->> 'priority', t.priority),
           coalesce(s.default_priority, (
               SELECT RAISE(ABORT, 'sqlq: this database holds an unfinished copy of a queue; let pysqlq copy finish, or run it again')
               FROM sqlq_ledger WHERE part = 'unfinished copy')),
           coalesce(c.now + coalesce(NEW.options ->> 'wait', t.wait), t.run_at, c.now),
           coalesce(NEW.options ->> 'unique_key', t.unique_key), t.unique_argument IS NOT NULL,
           coalesce(NEW.options ->> 'limit_key', t.limit_key), coalesce(NEW.options ->> 'rate_key', t.rate_key),
           coalesce(NEW.options ->> 'key_rule', t.key_rule), CAST(NEW.options ->> 'batch' AS INTEGER), parent_ids,
           CASE WHEN NEW.task = 'pysqlq.batch' THEN 'members' WHEN parent_ids IS NOT NULL THEN 'after' END,
           (SELECT terms FROM sqlq_scratch)
    FROM sqlq_clock c, (
        -- With no parents none can fail, so such a job is still blocked, to be skipped.
        SELECT CASE WHEN json_type(NEW.options, '$.after') IN ('integer', 'text') THEN '[' || (NEW.options ->> 'after') || ']'
                    WHEN NEW.options ->> 'after' <> '[]' OR NEW.options ->> 'when' = 'failed' THEN replace(NEW.options ->> 'after', '"', '') END AS parent_ids)
    LEFT JOIN sqlq_settings s  -- If its row is missing, the insert must fail, and not silently add nothing.
    LEFT JOIN sqlq_tasks t ON t.name = NEW.task;
    INSERT INTO sqlq_add_joins
    SELECT id, '[' || replace((SELECT reply FROM sqlq_scratch), '-', '') || ']', 1 FROM sqlq_job_rows WHERE id = NEW.options ->> 'child_of';
END;
