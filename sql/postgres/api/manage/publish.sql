-- sqlq_publish(declarations): stores {"tasks": [...], "queues": [...], "settings": {...}}, each part optional.
-- Tasks are replaced by name and never deleted, since two releases overlap in a deploy.
-- Every gate with waiters is looked at again, as its limit may have risen.
-- Locks: the settings row, which orders publishers, then the rows written. Readers never wait for them.
CREATE OR REPLACE FUNCTION sqlq_publish(declarations jsonb) RETURNS void
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    PERFORM FROM sqlq_settings FOR UPDATE;
    IF declarations ? 'settings' THEN
        UPDATE sqlq_settings s
        SET default_queue_name = coalesce(given.default_queue_name, 'default'),
            default_priority = coalesce(given.default_priority, 0),
            max_attempts = coalesce(given.max_attempts, 25),
            destroy_failed_jobs = coalesce(given.destroy_failed_jobs, false),
            preserve_finished_jobs = coalesce(given.preserve_finished_jobs, true),
            default_concurrency_control_period = given.default_concurrency_control_period
        FROM jsonb_populate_record(NULL::sqlq_settings, declarations -> 'settings') given
        WHERE s.id = 1;
    END IF;
    IF declarations ? 'queues' THEN
        DELETE FROM sqlq_queues WHERE true;
        INSERT INTO sqlq_queues SELECT * FROM jsonb_populate_recordset(NULL::sqlq_queues, declarations -> 'queues');
    END IF;
    DELETE FROM sqlq_tasks WHERE name IN (SELECT jsonb_array_elements(declarations -> 'tasks') ->> 'name');
    INSERT INTO sqlq_tasks
    SELECT task.* FROM jsonb_array_elements(declarations -> 'tasks') given, jsonb_populate_record(
        NULL::sqlq_tasks, given || jsonb_build_object('run_at', to_timestamp((given ->> 'run_at_epoch')::float8))) task;

    INSERT INTO sqlq_slots (gate, expires_at) SELECT gate, 'epoch' FROM sqlq_waited_gates();
    PERFORM sqlq_wake();
END $$;
