-- sqlq_pause_keys(process_id, outcomes): for each job of the process whose outcome is 'snoozed' with "pause_key", adds an
-- override of 0 that lasts as long as the snooze. It is at the job's declared rate, or else its limit, or else its task.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_pause_keys;
CREATE VIEW sqlq_pause_keys (process_id, outcomes) AS SELECT NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_pause_keys_call INSTEAD OF INSERT ON sqlq_pause_keys
WHEN instr(NEW.outcomes, '"pause_key"') AND json_valid(NEW.outcomes)
BEGIN
    INSERT INTO sqlq_overrides (set_at, ends_at, capacity, layer, kind, name, override_key, subject, gate)
    SELECT now, now + min(max(wait), seconds), 0, 2, kind, name, iif(paused_key <> name, substr(paused_key, length(name) + 2), NULL),
           kind || ':' || coalesce(paused_key, name), kind || ':' || coalesce(paused_key, 'pysqlq.task/' || name)
    FROM sqlq_clock, sqlq_size_limits, (
        SELECT kind, paused_key, wait, coalesce(iif(instr(paused_key, key_group || '/') = 1, key_group, paused_key), task) AS name FROM (
            SELECT iif(has_rate, 'rate', 'limit') AS kind, iif(has_rate, rate_key, limit_key) AS paused_key,
                   iif(has_rate, rate_group, limit_group) AS key_group, task, wait FROM (
                SELECT r.rate_key IS NOT NULL AND NOT (t.is_overridden AND t.declared_rate_to IS NULL) AS has_rate, r.rate_key, t.rate_group,
                       coalesce(r.limit_key, r.own_key) AS limit_key, t.limit_group, coalesce(t.current_name, r.task) AS task, o.value ->> 'wait' AS wait
                FROM json_each(NEW.outcomes) o CROSS JOIN sqlq_job_rules r ON r.id = o.value ->> 'id' LEFT JOIN sqlq_tasks t ON t.name = r.task
                WHERE o.value ->> 'outcome' = 'snoozed' AND o.value -> 'pause_key' = 'true' AND o.value ->> 'wait' > 0
                  AND (SELECT process_id FROM sqlq_job_rows WHERE id = r.id) = NEW.process_id)))
    GROUP BY kind, paused_key, name;
    UPDATE sqlq_job_rows SET was_held = 1
    WHERE id IN (SELECT value ->> 'id' FROM json_each(NEW.outcomes) WHERE value -> 'pause_key' = 'true') AND +process_id = NEW.process_id;
END;
