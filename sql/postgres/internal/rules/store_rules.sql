-- sqlq_store_rules(declarations): puts {"tasks": [...], "queues": [...], "settings": {...}} in force. Each part is
-- optional. Tasks are replaced by name and never deleted, since their jobs may remain.
-- Overrides go on lying over them, and one that was set by a task's name follows that task to a new name or group.
-- Where a rate's window gets shorter, the places in use there last for one new window at most.
-- Locks: waits for the settings row, and then the rows written, which readers never wait for.
-- Then as sqlq_shorten_windows.

-- Gives each override that was set by a task's name the name and the gate that the task has now.
CREATE OR REPLACE FUNCTION sqlq_move_overrides() RETURNS void
LANGUAGE plpgsql SET enable_hashjoin = on AS $$
DECLARE
    v_gates text[];
BEGIN
    WITH moved AS (
        UPDATE sqlq_overrides o SET name = m.name, subject = o.kind || ':' || m.name || m.suffix, gate = m.gate, due_at = 'epoch'
        FROM (SELECT o.id, o.gate AS old_gate, g.current_name AS name, coalesce('/' || o.override_key, '') AS suffix,
                     CASE WHEN starts_with(o.gate, 'limit:pysqlq.task/') THEN g.task_gate ELSE g.gate || coalesce('/' || o.override_key, '') END AS gate
              FROM sqlq_overrides o JOIN sqlq_task_groups() g USING (kind, name) WHERE o.layer < 2) m
        WHERE o.id = m.id AND (o.name, o.gate) <> (m.name, m.gate) RETURNING m.old_gate, m.gate)
    SELECT array_agg(old_gate) || array_agg(gate) INTO v_gates FROM moved;
    PERFORM sqlq_choose_capacity(gate) FROM (SELECT DISTINCT unnest(v_gates) AS gate) gates;
END $$;

CREATE OR REPLACE FUNCTION sqlq_store_rules(declarations jsonb) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM FROM sqlq_settings FOR UPDATE;
    IF declarations ? 'settings' THEN
        -- A setting that is not given goes back to the default that its column has.
        UPDATE sqlq_settings
        SET (default_queue_name, default_priority, max_attempts, destroy_failed_jobs, preserve_finished_jobs,
             default_concurrency_control_period) = (DEFAULT, DEFAULT, DEFAULT, DEFAULT, DEFAULT, DEFAULT)
        WHERE id = 1;
        UPDATE sqlq_settings s
        SET (default_queue_name, default_priority, max_attempts, destroy_failed_jobs, preserve_finished_jobs,
             default_concurrency_control_period) = (
            SELECT default_queue_name, default_priority, max_attempts, destroy_failed_jobs, preserve_finished_jobs,
                   default_concurrency_control_period
            FROM jsonb_populate_record(s, jsonb_strip_nulls(declarations -> 'settings')))
        WHERE id = 1;
    END IF;
    IF declarations ? 'queues' THEN
        DELETE FROM sqlq_queues WHERE true;
        INSERT INTO sqlq_queues (name, priority)
        SELECT name, priority FROM jsonb_populate_recordset(NULL::sqlq_queues, declarations -> 'queues');
    END IF;
    PERFORM sqlq_shorten_windows('rate:' || coalesce(t.rate_key, coalesce(t.rate_group, given.rate_group, t.name) || '/'), t.rate_key IS NULL, given.rate_per)
    FROM jsonb_to_recordset(declarations -> 'tasks') given (name text, rate_per double precision, rate_group text)
    JOIN sqlq_tasks t ON t.name = given.name WHERE given.rate_per < t.rate_per
      AND (SELECT per FROM sqlq_capacities WHERE gate = 'rate:' || coalesce(t.rate_key, t.rate_group, t.name)) IS NULL;
    DELETE FROM sqlq_tasks WHERE name IN (SELECT jsonb_array_elements(declarations -> 'tasks') ->> 'name');
    INSERT INTO sqlq_tasks (
        name, queue, priority, wait, run_at, unique_key, max_attempts, destroy_failed_jobs, rerun_interrupted,
        wants_reports, limit_to, limit_key, limit_duration, rate_to, rate_per, rate_key,
        key_rule, unique_argument, unique_position,
        limit_group, limit_argument, limit_position, rate_group, rate_argument, rate_position, limit_discards, terms, positions, current_name)
    SELECT name, queue, priority, wait, to_timestamp((given ->> 'run_at_epoch')::float8), unique_key, max_attempts,
           destroy_failed_jobs, rerun_interrupted, wants_reports, limit_to, limit_key, limit_duration, rate_to, rate_per, rate_key,
           key_rule, unique_argument, unique_position,
           limit_group, limit_argument, limit_position, rate_group, rate_argument, rate_position, limit_discards, terms, positions, current_name
    FROM jsonb_array_elements(declarations -> 'tasks') given, jsonb_populate_record(NULL::sqlq_tasks, given - 'run_at');
    PERFORM sqlq_move_overrides();
    PERFORM sqlq_override_tasks();
END $$;
