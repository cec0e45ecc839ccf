-- sqlq_store_keys(process_id, outcomes): stores the keys that came with the 'keyed' outcomes of jobs that a process holds.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_store_keys;
CREATE VIEW sqlq_store_keys (process_id, outcomes) AS SELECT NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_store_keys_call INSTEAD OF INSERT ON sqlq_store_keys
BEGIN
    UPDATE sqlq_job_rows SET (limit_key, rate_key, key_rule) = (
        SELECT coalesce(o.value ->> 'limit_key', iif(t.key_rule IS NULL OR t.key_rule = j.key_rule, j.limit_key, NULL)),
               coalesce(o.value ->> 'rate_key', iif(t.key_rule IS NULL OR t.key_rule = j.key_rule, j.rate_key, NULL)),
               coalesce(o.value ->> 'key_rule', t.key_rule)
        FROM sqlq_job_rows j LEFT JOIN sqlq_tasks t ON t.name = j.task WHERE j.id = sqlq_job_rows.id)
    FROM json_each(NEW.outcomes) o
    WHERE o.value ->> 'outcome' = 'keyed' AND sqlq_job_rows.id = o.value ->> 'id' AND process_id IS NEW.process_id;
END;
