-- sqlq_insert_rows(task, jobs, options, now, first_id, queue, ...): stores the checked jobs of a group, with their unique
-- keys and terms, and gives their ids in order. The parameters say what a job gets unless it has its own.
-- SQLite: the job at position n gets the id first_id + n. It also ties the jobs, and replies as sqlq_insert_group does.
-- Locks: the write lock.

-- Frees the unique keys that these new jobs want, where the owners have expired and are still to be cancelled. A job that
-- such a twin absorbed would be lost with it.
DROP VIEW IF EXISTS sqlq_free_expired_keys;
CREATE VIEW sqlq_free_expired_keys (task, jobs, unique_key, now) AS SELECT NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_free_expired_keys_call INSTEAD OF INSERT ON sqlq_free_expired_keys
BEGIN
    UPDATE sqlq_job_rows SET unique_key = NULL WHERE id IN (
        SELECT j.id FROM json_each(NEW.jobs) given CROSS JOIN sqlq_job_rows j INDEXED BY sqlq_unique_keys
        WHERE j.task = NEW.task AND j.unique_key = coalesce(iif(given.type = 'object', given.value ->> 'unique_key', NULL), NEW.unique_key)
          AND j.expires_at <= NEW.now);
END;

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
        order_key, place, place_offset, keeps_turn, debounce_key, max_wait, fair_key, expires_at)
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
           iif(NEW.terms IS NULL, NULL, coalesce(own ->> 'debounce_key', NEW.terms ->> 'debounce_key')), iif(NEW.terms IS NULL, NULL, NEW.terms ->> 'max_wait'),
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
    INSERT INTO sqlq_extend_expiries
    SELECT (SELECT json_group_array(j.id) FROM json_each(NEW.jobs) given CROSS JOIN sqlq_job_rows j INDEXED BY sqlq_unique_keys
            WHERE j.task = NEW.task AND j.unique_key = coalesce(iif(given.type = 'object', given.value ->> 'unique_key', NULL), NEW.unique_key)
              AND (j.is_long OR j.expires_at IS NOT NULL)), NEW.terms ->> 'expires_at'
    WHERE changes() < json_array_length(NEW.jobs);
    INSERT INTO sqlq_tie_jobs VALUES (NEW.first_id, NEW.now, NEW.wait_kind, NEW.batch_id, NEW.parent_ids, NEW.options);
    INSERT INTO sqlq_add_terms VALUES (NEW.first_id, NEW.now, NEW.terms);

    UPDATE sqlq_scratch SET read_key = NULL, terms = NULL, reply = (
        SELECT iif(count(*) = 1, max(id), group_concat(id)) FROM (
            SELECT coalesce(
                iif(type <> 'object' AND NEW.unique_key IS NULL, NULL, (
                    SELECT iif(id <> NEW.first_id + key AND NEW.options ->> 'mark_absorbed', -id, id)
                    FROM sqlq_job_rows INDEXED BY sqlq_unique_keys
                    WHERE task = NEW.task AND unique_key = coalesce(iif(type = 'object', value ->> 'unique_key', NULL), NEW.unique_key))),
                iif(NEW.terms IS NULL, NULL, (
                    SELECT id FROM sqlq_debounced_jobs WHERE task = NEW.task AND latest_id >= NEW.first_id
                      AND debounce_key = coalesce(iif(type = 'object', value ->> 'debounce_key', NULL), NEW.terms ->> 'debounce_key') ORDER BY id DESC)),
                NEW.first_id + key) AS id
            FROM json_each(NEW.jobs) LIMIT -1 OFFSET 0));
END;
