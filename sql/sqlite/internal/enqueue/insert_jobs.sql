-- sqlq_insert_jobs(task, jobs, options): validates the task and options, applies the published rules, and adds the jobs.
-- The caller has checked these: each is its arguments as JSON text, or an object of "args" and its own options.
-- Replies with the id of a single job, or else with the ids separated by commas.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_insert_jobs;
CREATE VIEW sqlq_insert_jobs (task, jobs, options) AS SELECT NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_insert_jobs_call INSTEAD OF INSERT ON sqlq_insert_jobs
BEGIN
    SELECT RAISE(ABORT, 'sqlq: the task name must be text of 1 to 255 bytes')
    WHERE NEW.task IS NULL OR length(CAST(NEW.task AS BLOB)) NOT BETWEEN 1 AND (SELECT name_bytes FROM sqlq_size_limits);
    INSERT INTO sqlq_check_options VALUES (NEW.options);
    INSERT INTO sqlq_check_ties VALUES (NEW.task, NEW.jobs, NEW.options);
    INSERT INTO sqlq_add_keys VALUES (NEW.task, NEW.jobs, NEW.options);
    INSERT INTO sqlq_read_terms VALUES (NEW.task, NEW.jobs, NEW.options);

    INSERT INTO sqlq_insert_rows
    SELECT NEW.task, coalesce((SELECT read_key FROM sqlq_scratch), NEW.jobs), NEW.options, c.now,
           -- The sequence moves only when the caller's statement ends, so it may be behind the table.
           1 + max(coalesce((SELECT seq FROM sqlite_sequence WHERE name = 'sqlq_job_rows'), 0),
                   coalesce((SELECT max(id) FROM sqlq_job_rows), 0)),
           coalesce(NEW.options ->> 'queue', t.queue, s.default_queue_name),
           coalesce(NEW.options ->> 'priority', t.priority), s.default_priority,
           coalesce(c.now + coalesce(NEW.options ->> 'wait', t.wait), t.run_at, c.now),
           coalesce(NEW.options ->> 'unique_key', t.unique_key), t.unique_argument IS NOT NULL,
           coalesce(NEW.options ->> 'limit_key', t.limit_key), coalesce(NEW.options ->> 'rate_key', t.rate_key),
           coalesce(NEW.options ->> 'key_rule', t.key_rule), NEW.options ->> 'batch', parent_ids,
           CASE WHEN NEW.task = 'pysqlq.batch' THEN 'members' WHEN parent_ids IS NOT NULL THEN 'after' END,
           (SELECT terms FROM sqlq_scratch)
    FROM sqlq_clock c, (
        -- With no parents none can fail, so such a job is still blocked, to be skipped.
        SELECT CASE WHEN json_type(NEW.options, '$.after') = 'integer' THEN json_array(NEW.options ->> 'after')
                    WHEN NEW.options ->> 'after' <> '[]' OR NEW.options ->> 'when' = 'failed' THEN NEW.options ->> 'after' END AS parent_ids)
    LEFT JOIN sqlq_settings s  -- If its row is missing, the insert must fail, and not silently add nothing.
    LEFT JOIN sqlq_tasks t ON t.name = NEW.task;
END;

-- Leaves the jobs in sqlq_scratch.read_key with the keys that are arguments, if the options don't give them all.
DROP VIEW IF EXISTS sqlq_add_keys;
CREATE VIEW sqlq_add_keys (task, jobs, options) AS SELECT NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_add_keys_call INSTEAD OF INSERT ON sqlq_add_keys
WHEN (SELECT coalesce(unique_argument, limit_argument, rate_argument) FROM sqlq_tasks WHERE name = NEW.task) IS NOT NULL
BEGIN
    INSERT INTO sqlq_read_keys
    SELECT NEW.jobs, option, argument, position, prefix FROM (
        SELECT 'unique_key' AS option, unique_argument AS argument, unique_position AS position, '' AS prefix, NULL AS key_rule
        FROM sqlq_tasks WHERE name = NEW.task
        UNION ALL
        SELECT 'limit_key', limit_argument, limit_position, limit_group || '/', key_rule FROM sqlq_tasks WHERE name = NEW.task
        UNION ALL
        SELECT 'rate_key', rate_argument, rate_position, rate_group || '/', key_rule FROM sqlq_tasks WHERE name = NEW.task)
    -- A key that is read here must not go under another rule's name.
    WHERE argument IS NOT NULL AND NEW.options ->> option IS NULL AND coalesce(NEW.options ->> 'key_rule' = key_rule, TRUE);
END;

-- The columns from queue on are what a job gets unless it has its own. The job at position n gets the id first_id + n.
DROP VIEW IF EXISTS sqlq_insert_rows;
CREATE VIEW sqlq_insert_rows (
    task, jobs, options, now, first_id, queue, priority, default_priority, run_at, unique_key, needs_unique_key,
    limit_key, rate_key, key_rule, batch_id, parent_ids, wait_kind, terms
) AS SELECT NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_insert_rows_call INSTEAD OF INSERT ON sqlq_insert_rows
BEGIN
    INSERT INTO sqlq_free_expired_keys SELECT NEW.task, NEW.jobs, NEW.unique_key, NEW.now FROM sqlq_expiring WHERE expires_at <= NEW.now LIMIT 1;
    INSERT INTO sqlq_job_rows (
        id, task, args, queue, priority, created_at, run_at, state, due_at, unique_key, limit_key, rate_key, key_rule,
        concurrency_key, concurrency_limit, max_attempts, max_run_time, meta, batch_id, awaited_parents, wait_kind, waits_on,
        order_key, place, place_offset, keeps_turn, debounce_key, fair_key, expires_at)
    SELECT NEW.first_id + position, NEW.task, coalesce(nullif(args, 'null'), '[]'), queue,
           coalesce(own ->> 'priority', NEW.priority, (SELECT priority FROM sqlq_queues WHERE name = queue), NEW.default_priority),
           NEW.now, run_at, CASE WHEN coalesce(NEW.wait_kind, order_key) IS NOT NULL THEN 'blocked' WHEN run_at > NEW.now THEN 'scheduled' ELSE 'ready' END,
           iif(coalesce(NEW.wait_kind, order_key) IS NULL AND run_at > NEW.now, run_at, NULL),
           coalesce(own ->> 'unique_key', NEW.unique_key, iif(NEW.needs_unique_key, RAISE(ABORT,
               'sqlq: give option "unique_key", as the argument that it names is missing, or is not a 64-bit integer or printable ASCII'),
               NULL)),
           coalesce(own ->> 'limit_key', NEW.limit_key), coalesce(own ->> 'rate_key', NEW.rate_key), NEW.key_rule,
           coalesce(own ->> 'concurrency_key', NEW.options ->> 'concurrency_key'), NEW.options ->> 'concurrency_limit',
           NEW.options ->> 'max_attempts', NEW.options ->> 'max_run_time', NEW.options ->> 'meta',
           NEW.batch_id, json_array_length(NEW.parent_ids), coalesce(NEW.wait_kind, iif(order_key IS NULL, NULL, 'order')),
           coalesce(NEW.wait_kind, 'order:' || order_key), order_key, iif(order_key IS NULL, NULL, NEW.first_id + position),
           iif(order_key IS NULL, NULL, 0), order_key IS NOT NULL AND NEW.terms ->> 'order_on_failure' IS NOT 'continue',
           iif(NEW.terms IS NULL, NULL, coalesce(own ->> 'debounce_key', NEW.terms ->> 'debounce_key')),
           iif(NEW.terms IS NULL, '', coalesce(own ->> 'fair_key', NEW.terms ->> 'fair_key', '')), NEW.terms ->> 'expires_at'
    FROM (
        SELECT position, args, own, coalesce(own ->> 'queue', NEW.queue) AS queue,
               iif(NEW.terms IS NULL, NULL, coalesce(own ->> 'order_key', NEW.terms ->> 'order_key')) AS order_key,
               coalesce(NEW.now + (own ->> 'wait'), iif(time IS NULL, NEW.run_at, (
                   SELECT unixepoch(substr(time, 1, 16)) + CAST(substr(time, 18) AS REAL) * (substr(time, 17, 1) = ':')
                          - iif(zone GLOB '-*', -60, 60) * (substr(zone, 2, 2) * 60 + iif(length(zone) > 3, substr(zone, -2), 0))
                   FROM (SELECT ltrim(substr(time, 17), '0:.123456789') AS zone)))) AS run_at
        FROM (SELECT key AS position, iif(type = 'object', value ->> 'args', value) AS args, iif(type = 'object', value, NULL) AS own,
                     coalesce(iif(type = 'object', value ->> 'run_at', NULL), NEW.options ->> 'run_at') AS time
              FROM json_each(NEW.jobs) LIMIT -1 OFFSET 0)
        LIMIT -1 OFFSET 0)  -- Without these limits, each column would be worked out once for each use.
    WHERE TRUE ON CONFLICT (task, unique_key) WHERE unique_key IS NOT NULL DO NOTHING;
    INSERT INTO sqlq_tie_jobs VALUES (NEW.first_id, NEW.now, NEW.wait_kind, NEW.batch_id, NEW.parent_ids, NEW.options);
    INSERT INTO sqlq_begin_terms VALUES (NEW.first_id, NEW.now, NEW.terms);

    UPDATE sqlq_scratch SET read_key = NULL, terms = NULL, reply = (
        SELECT iif(count(*) = 1, max(id), group_concat(id)) FROM (
            SELECT coalesce(
                iif(type <> 'object' AND NEW.unique_key IS NULL, NULL, (
                    SELECT iif(id <> NEW.first_id + key AND NEW.options ->> 'mark_absorbed', -id, id)
                    FROM sqlq_job_rows INDEXED BY sqlq_unique_keys
                    WHERE task = NEW.task AND unique_key = coalesce(iif(type = 'object', value ->> 'unique_key', NULL), NEW.unique_key))),
                iif(NEW.terms IS NULL, NULL, (
                    SELECT max(id) FROM sqlq_job_rows INDEXED BY sqlq_jobs_to_merge
                    WHERE task = NEW.task AND started_at IS NULL AND finished_at IS NULL
                      AND debounce_key = coalesce(iif(type = 'object', value ->> 'debounce_key', NULL), NEW.terms ->> 'debounce_key'))),
                NEW.first_id + key) AS id
            FROM json_each(NEW.jobs) LIMIT -1 OFFSET 0));
END;
