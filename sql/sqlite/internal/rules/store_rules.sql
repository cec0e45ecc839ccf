-- sqlq_store_rules(declarations): puts {"tasks": [...], "queues": [...], "settings": {...}} in force. Each part is
-- optional. Tasks are replaced by name and never deleted, since their jobs may remain.
-- Overrides go on lying over them, and one that was set by a task's name follows that task to a new name or group.
-- Where a rate's window gets shorter, the places in use there last for one new window at most.
-- Locks: the write lock.

-- Gives an override that was set by a task's name the name and the gate that the task has now.
DROP VIEW IF EXISTS sqlq_move_overrides;
CREATE VIEW sqlq_move_overrides (id, name, old_gate, gate) AS SELECT NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_move_overrides_call INSTEAD OF INSERT ON sqlq_move_overrides
BEGIN
    UPDATE sqlq_overrides SET name = NEW.name, subject = kind || ':' || NEW.name || coalesce('/' || override_key, ''), gate = NEW.gate, due_at = 0
    WHERE id = NEW.id;
    INSERT INTO sqlq_choose_capacity VALUES (NEW.old_gate), (NEW.gate);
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

    INSERT INTO sqlq_shorten_windows
    SELECT 'rate:' || coalesce(t.rate_key, coalesce(t.rate_group, value ->> 'rate_group', t.name) || '/'), t.rate_key IS NULL,
           value ->> 'rate_per'
    FROM json_each(NEW.declarations, '$.tasks') CROSS JOIN sqlq_tasks t ON t.name = value ->> 'name' WHERE value ->> 'rate_per' < t.rate_per
      AND (SELECT per FROM sqlq_capacities WHERE gate = 'rate:' || coalesce(t.rate_key, t.rate_group, t.name)) IS NULL;
    REPLACE INTO sqlq_tasks (
        name, queue, priority, wait, run_at, unique_key, max_attempts, destroy_failed_jobs, rerun_interrupted,
        wants_reports, limit_to, limit_key, limit_duration, rate_to, rate_per, rate_key,
        key_rule, unique_argument, unique_position,
        limit_group, limit_argument, limit_position, rate_group, rate_argument, rate_position, limit_discards, terms, positions, current_name)
    SELECT value ->> 'name', value ->> 'queue', value ->> 'priority', value ->> 'wait', value ->> 'run_at_epoch',
           value ->> 'unique_key', value ->> 'max_attempts', value ->> 'destroy_failed_jobs',
           value ->> 'rerun_interrupted', value ->> 'wants_reports', value ->> 'limit_to', value ->> 'limit_key',
           value ->> 'limit_duration', value ->> 'rate_to', value ->> 'rate_per', value ->> 'rate_key',
           value ->> 'key_rule', value ->> 'unique_argument', value ->> 'unique_position',
           value ->> 'limit_group', value ->> 'limit_argument', value ->> 'limit_position',
           value ->> 'rate_group', value ->> 'rate_argument', value ->> 'rate_position', value ->> 'limit_discards', value ->> 'terms',
           value ->> 'positions', value ->> 'current_name'
    FROM json_each(NEW.declarations, '$.tasks');
    INSERT INTO sqlq_move_overrides SELECT id, new_name, old_gate, gate FROM (
        SELECT o.id, o.name, g.current_name AS new_name, o.gate AS old_gate,
               iif(o.gate GLOB 'limit:pysqlq.task/*', g.task_gate, g.gate || coalesce('/' || o.override_key, '')) AS gate
        FROM sqlq_overrides o JOIN sqlq_task_groups g USING (kind, name) WHERE o.layer < 2)
    WHERE name <> new_name OR old_gate <> gate;
    INSERT INTO sqlq_override_tasks VALUES (NULL);
END;
