-- sqlq_store_rules(declarations): puts {"tasks": [...], "queues": [...], "settings": {...}} in force. Each part is
-- optional. Tasks are replaced by name and never deleted, since their jobs may remain.
-- Every gate with waiters is looked at again, as its limit or its key may have changed.
-- Locks: the rows written, which readers never wait for. To change any, the caller holds the settings row.
CREATE OR REPLACE FUNCTION sqlq_store_rules(declarations jsonb) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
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
    DELETE FROM sqlq_tasks WHERE name IN (SELECT jsonb_array_elements(declarations -> 'tasks') ->> 'name');
    INSERT INTO sqlq_tasks (
        name, queue, priority, wait, run_at, unique_key, max_attempts, destroy_failed_jobs, rerun_interrupted,
        wants_reports, limit_to, limit_key, limit_duration, rate_to, rate_per, rate_key,
        key_rule, unique_argument, unique_position,
        limit_group, limit_argument, limit_position, rate_group, rate_argument, rate_position, limit_discards, terms, positions)
    SELECT name, queue, priority, wait, to_timestamp((given ->> 'run_at_epoch')::float8), unique_key, max_attempts,
           destroy_failed_jobs, rerun_interrupted, wants_reports, limit_to, limit_key, limit_duration, rate_to, rate_per, rate_key,
           key_rule, unique_argument, unique_position,
           limit_group, limit_argument, limit_position, rate_group, rate_argument, rate_position, limit_discards, terms, positions
    FROM jsonb_array_elements(declarations -> 'tasks') given, jsonb_populate_record(NULL::sqlq_tasks, given - 'run_at');

    INSERT INTO sqlq_slots (gate, expires_at) SELECT gate, 'epoch' FROM sqlq_waited_gates();
    PERFORM sqlq_wake();
END $$;
