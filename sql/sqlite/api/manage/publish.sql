-- sqlq_publish(declarations): stores {"tasks": [...], "queues": [...], "settings": {...}}, each part optional.
-- Tasks are replaced by name and never deleted, since two releases overlap in a deploy.
-- Every gate with waiters is looked at again, as its limit may have risen.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_publish;
CREATE VIEW sqlq_publish (declarations) AS SELECT NULL WHERE 0;
CREATE TRIGGER sqlq_publish_call INSTEAD OF INSERT ON sqlq_publish
BEGIN
    REPLACE INTO sqlq_settings
    SELECT 1, coalesce(given ->> 'default_queue_name', 'default'), coalesce(given ->> 'default_priority', 0),
           coalesce(given ->> 'max_attempts', 25), coalesce(given ->> 'destroy_failed_jobs', 0),
           coalesce(given ->> 'preserve_finished_jobs', 1), given ->> 'default_concurrency_control_period'
    FROM (SELECT NEW.declarations ->> 'settings' AS given) WHERE given IS NOT NULL;

    DELETE FROM sqlq_queues WHERE NEW.declarations ->> 'queues' IS NOT NULL;
    INSERT INTO sqlq_queues SELECT value ->> 'name', value ->> 'priority' FROM json_each(NEW.declarations, '$.queues');

    REPLACE INTO sqlq_tasks
    SELECT value ->> 'name', value ->> 'queue', value ->> 'priority', value ->> 'wait', value ->> 'run_at_epoch',
           value ->> 'unique_key', value ->> 'max_attempts', value ->> 'destroy_failed_jobs',
           value ->> 'rerun_interrupted', value ->> 'wants_reports', value ->> 'limit_to', value ->> 'limit_key',
           value ->> 'limit_duration', value ->> 'rate_to', value ->> 'rate_per', value ->> 'rate_key'
    FROM json_each(NEW.declarations, '$.tasks');

    INSERT INTO sqlq_slots (gate, expires_at) SELECT gate, 0 FROM sqlq_waited_gates;
END;

-- statement: write
INSERT INTO sqlq_publish VALUES (:declarations);
