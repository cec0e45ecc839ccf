-- sqlq_insert_jobs(task, args_list, options): validates the task and options, applies the published defaults, and adds
-- one job for each JSON text in args_list, which the caller has checked.
-- Replies with the id of the last. Every way of enqueueing ends here.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_insert_jobs;
CREATE VIEW sqlq_insert_jobs (task, args_list, options) AS SELECT NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_insert_jobs_call INSTEAD OF INSERT ON sqlq_insert_jobs
BEGIN
    SELECT RAISE(ABORT, 'sqlq: the task name must be text of 1 to 255 bytes')
    WHERE NEW.task IS NULL OR length(CAST(NEW.task AS BLOB)) NOT BETWEEN 1 AND (SELECT name_bytes FROM sqlq_size_limits);
    INSERT INTO sqlq_check_options VALUES (NEW.options);
    -- sqlq_enqueue_all passes the jobs of such a task one at a time.
    INSERT INTO sqlq_read_key
    SELECT NEW.args_list ->> 0, unique_argument, unique_position FROM sqlq_tasks
    WHERE name = NEW.task AND unique_argument IS NOT NULL;

    INSERT INTO sqlq_insert_rows
    SELECT NEW.task, NEW.args_list, NEW.options, c.now,
           coalesce(NEW.options ->> 'queue', t.queue, s.default_queue_name),
           coalesce(NEW.options ->> 'priority', t.priority, q.priority, s.default_priority),
           iif(NEW.options ->> 'run_at' IS NULL,
               coalesce(c.now + coalesce(NEW.options ->> 'wait', t.wait), t.run_at, c.now),
               (SELECT moment FROM sqlq_scratch)),
           coalesce(NEW.options ->> 'unique_key', t.unique_key, iif(t.unique_argument IS NULL, NULL, coalesce(
               (SELECT read_key FROM sqlq_scratch),
               RAISE(ABORT, 'sqlq: give option "unique_key", as the argument that it names is missing, or is not a 64-bit integer or printable ASCII')))),
           coalesce(NEW.options ->> 'limit_key', t.limit_key), coalesce(NEW.options ->> 'rate_key', t.rate_key),
           coalesce(NEW.options ->> 'key_rule', t.key_rule)
    FROM sqlq_clock c
    LEFT JOIN sqlq_settings s  -- If its row is missing, the insert must fail, and not silently add nothing.
    LEFT JOIN sqlq_tasks t ON t.name = NEW.task
    LEFT JOIN sqlq_queues q ON q.name = coalesce(NEW.options ->> 'queue', t.queue, s.default_queue_name);
END;

DROP VIEW IF EXISTS sqlq_insert_rows;
CREATE VIEW sqlq_insert_rows (task, args_list, options, now, queue, priority, run_at, unique_key, limit_key, rate_key, key_rule) AS SELECT NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_insert_rows_call INSTEAD OF INSERT ON sqlq_insert_rows
BEGIN
    INSERT INTO sqlq_job_rows (
        task, args, queue, priority, created_at, run_at, state, due_at, unique_key, limit_key, rate_key, key_rule,
        concurrency_key, concurrency_limit, max_attempts, max_run_time, meta)
    SELECT NEW.task, coalesce(nullif(value, 'null'), '[]'), NEW.queue, NEW.priority, NEW.now, NEW.run_at,
           iif(NEW.run_at > NEW.now, 'scheduled', 'ready'), iif(NEW.run_at > NEW.now, NEW.run_at, NULL),
           NEW.unique_key, NEW.limit_key, NEW.rate_key, NEW.key_rule,
           NEW.options ->> 'concurrency_key', NEW.options ->> 'concurrency_limit',
           NEW.options ->> 'max_attempts', NEW.options ->> 'max_run_time', NEW.options ->> 'meta'
    FROM json_each(NEW.args_list)
    WHERE NEW.unique_key IS NULL OR (key = 0 AND NOT EXISTS (
        SELECT 1 FROM sqlq_job_rows INDEXED BY sqlq_unique_keys WHERE task = NEW.task AND unique_key = NEW.unique_key));
    UPDATE sqlq_scratch SET reply = iif(NEW.unique_key IS NULL, last_insert_rowid(), (
        SELECT id FROM sqlq_job_rows INDEXED BY sqlq_unique_keys WHERE task = NEW.task AND unique_key = NEW.unique_key));
END;
