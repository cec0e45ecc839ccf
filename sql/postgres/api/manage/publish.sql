-- sqlq_publish(declarations): stores {"tasks": [...], "queues": [...], "settings": {...}}, each part optional.
-- Tasks are replaced by name and never deleted, since two releases overlap in a deploy.
-- Every gate with waiters is looked at again, as its limit may have risen.
-- Locks: the settings row, which orders publishers, then the rows written. Readers never wait for them.
CREATE OR REPLACE FUNCTION sqlq_publish(declarations jsonb) RETURNS void
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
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
    DELETE FROM sqlq_tasks WHERE name IN (SELECT jsonb_array_elements(declarations -> 'tasks') ->> 'name');
    INSERT INTO sqlq_tasks (
        name, queue, priority, wait, run_at, unique_key, max_attempts, destroy_failed_jobs, rerun_interrupted,
        wants_reports, limit_to, limit_key, limit_duration, rate_to, rate_per, rate_key)
    SELECT name, queue, priority, wait, to_timestamp((given ->> 'run_at_epoch')::float8), unique_key, max_attempts,
           destroy_failed_jobs, rerun_interrupted, wants_reports, limit_to, limit_key, limit_duration, rate_to, rate_per, rate_key
    FROM jsonb_array_elements(declarations -> 'tasks') given, jsonb_populate_record(NULL::sqlq_tasks, given - 'run_at');

    INSERT INTO sqlq_slots (gate, expires_at) SELECT gate, 'epoch' FROM sqlq_waited_gates();
    PERFORM sqlq_wake();
END $$;
