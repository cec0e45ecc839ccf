-- sqlq_store_rules(declarations): puts {"tasks": [...], "queues": [...], "settings": {...}} in force. Each part is
-- optional. Tasks are replaced by name and never deleted, since their jobs may remain.
-- Every gate with waiters is looked at again, as its limit or its key may have changed. Where a rate's window gets
-- shorter, the places in use there last for one new window at most.
-- Locks: the write lock.

-- sqlq_shorten_windows(gate, is_prefix, ends_at): has the places at a task's rates end by that time. gate is one gate's name
-- or, with is_prefix, the start of several.
DROP VIEW IF EXISTS sqlq_shorten_windows;
CREATE VIEW sqlq_shorten_windows (gate, is_prefix, ends_at) AS SELECT NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_shorten_windows_call INSTEAD OF INSERT ON sqlq_shorten_windows
BEGIN
    UPDATE sqlq_slots SET expires_at = NEW.ends_at
    WHERE substr(gate, 1, length(NEW.gate) + (NOT NEW.is_prefix)) = NEW.gate AND job_id > 0 AND expires_at > NEW.ends_at;
    UPDATE sqlq_job_rows SET rate_until = NEW.ends_at
    WHERE process_id IS NOT NULL AND substr(rate_gate, 1, length(NEW.gate) + (NOT NEW.is_prefix)) = NEW.gate AND rate_until > NEW.ends_at;
END;

DROP VIEW IF EXISTS sqlq_store_rules;
CREATE VIEW sqlq_store_rules (declarations) AS SELECT NULL WHERE 0;
CREATE TRIGGER sqlq_store_rules_call INSTEAD OF INSERT ON sqlq_store_rules
WHEN NEW.declarations <> '{}'
BEGIN
    -- A setting that is not given goes back to the default that its column has.
    REPLACE INTO sqlq_settings (id) SELECT 1 WHERE NEW.declarations ->> 'settings' IS NOT NULL;
    UPDATE sqlq_settings
    SET default_queue_name = coalesce(given ->> 'default_queue_name', default_queue_name),
        default_priority = coalesce(given ->> 'default_priority', default_priority),
        max_attempts = coalesce(given ->> 'max_attempts', max_attempts),
        destroy_failed_jobs = coalesce(given ->> 'destroy_failed_jobs', destroy_failed_jobs),
        preserve_finished_jobs = coalesce(given ->> 'preserve_finished_jobs', preserve_finished_jobs),
        default_concurrency_control_period = given ->> 'default_concurrency_control_period'
    FROM (SELECT NEW.declarations ->> 'settings' AS given) WHERE given IS NOT NULL;

    DELETE FROM sqlq_queues WHERE NEW.declarations ->> 'queues' IS NOT NULL;
    INSERT INTO sqlq_queues (name, priority)
    SELECT value ->> 'name', value ->> 'priority' FROM json_each(NEW.declarations, '$.queues');

    -- A job that has just been claimed may start a tenth of a second from now.
    INSERT INTO sqlq_shorten_windows
    SELECT 'rate:' || coalesce(t.rate_key, coalesce(t.rate_group, value ->> 'rate_group', t.name) || '/'), t.rate_key IS NULL,
           (SELECT now FROM sqlq_clock) + (value ->> 'rate_per') + 0.1
    FROM json_each(NEW.declarations, '$.tasks') CROSS JOIN sqlq_tasks t ON t.name = value ->> 'name' WHERE value ->> 'rate_per' < t.rate_per;
    REPLACE INTO sqlq_tasks (
        name, queue, priority, wait, run_at, unique_key, max_attempts, destroy_failed_jobs, rerun_interrupted,
        wants_reports, limit_to, limit_key, limit_duration, rate_to, rate_per, rate_key,
        key_rule, unique_argument, unique_position,
        limit_group, limit_argument, limit_position, rate_group, rate_argument, rate_position, limit_discards, terms, positions)
    SELECT value ->> 'name', value ->> 'queue', value ->> 'priority', value ->> 'wait', value ->> 'run_at_epoch',
           value ->> 'unique_key', value ->> 'max_attempts', value ->> 'destroy_failed_jobs',
           value ->> 'rerun_interrupted', value ->> 'wants_reports', value ->> 'limit_to', value ->> 'limit_key',
           value ->> 'limit_duration', value ->> 'rate_to', value ->> 'rate_per', value ->> 'rate_key',
           value ->> 'key_rule', value ->> 'unique_argument', value ->> 'unique_position',
           value ->> 'limit_group', value ->> 'limit_argument', value ->> 'limit_position',
           value ->> 'rate_group', value ->> 'rate_argument', value ->> 'rate_position', value ->> 'limit_discards', value ->> 'terms',
           value ->> 'positions'
    FROM json_each(NEW.declarations, '$.tasks');

    INSERT INTO sqlq_slots (gate, expires_at) SELECT gate, 0 FROM sqlq_waited_gates;
END;
