-- sqlq_apply_overrides(now): puts in force up to 1,000 overrides that are new or have ended, and deletes the rows
-- that no longer count. Jobs that are running take places at a throttle or a limit that they started without.
-- SQLite: it adds how many it took to sqlq_scratch.followed.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_apply_overrides;
CREATE VIEW sqlq_apply_overrides (now) AS SELECT NULL WHERE 0;
CREATE TRIGGER sqlq_apply_overrides_call INSTEAD OF INSERT ON sqlq_apply_overrides
WHEN EXISTS (SELECT 1 FROM sqlq_overrides WHERE due_at <= NEW.now)
BEGIN
    INSERT INTO sqlq_apply_page
    SELECT json_group_array(DISTINCT due.id), json_group_array(DISTINCT alike.gate), max(due.kind <> 'throttle' AND due.override_key IS NULL),
           json_group_array(DISTINCT due.gate) FILTER (WHERE due.kind <> 'rate' AND due.override_key IS NULL AND due.capacity > 0)
    FROM (SELECT * FROM sqlq_overrides WHERE due_at <= NEW.now ORDER BY due_at, id LIMIT (SELECT notes_per_round FROM sqlq_size_limits)) due
    CROSS JOIN sqlq_overrides alike ON alike.subject = due.subject;
END;

DROP VIEW IF EXISTS sqlq_apply_page;
CREATE VIEW sqlq_apply_page (ids, gates, any_is_whole, gates_to_count) AS SELECT NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_apply_page_call INSTEAD OF INSERT ON sqlq_apply_page
BEGIN
    UPDATE sqlq_overrides SET due_at = ends_at WHERE id IN (SELECT value FROM json_each(NEW.ids));
    UPDATE sqlq_scratch SET followed = followed + json_array_length(NEW.ids);
    -- A row that has not been applied stays, since it may yet have to undo one at another gate.
    DELETE FROM sqlq_overrides WHERE id IN (
        SELECT o.id FROM json_each(NEW.gates) given CROSS JOIN sqlq_overrides o ON o.gate = given.value
        WHERE o.due_at IS NOT 0 AND NOT EXISTS (SELECT 1 FROM sqlq_live_overrides live WHERE live.id = o.id));
    -- A stop returns once the limit over it has gone, perhaps under another name. "0" is the character after "/".
    INSERT INTO sqlq_choose_capacity SELECT value FROM json_each(NEW.gates)
    UNION SELECT gate FROM sqlq_overrides WHERE NEW.any_is_whole AND gate > 'limit:pysqlq.task/' AND gate < 'limit:pysqlq.task0';
    INSERT INTO sqlq_override_tasks SELECT NULL WHERE NEW.any_is_whole;
    INSERT INTO sqlq_count_running
    SELECT j.id, made.value FROM json_each(NEW.gates_to_count) made CROSS JOIN sqlq_job_rows j LEFT JOIN sqlq_tasks t ON t.name = j.task
    WHERE j.process_id IS NOT NULL AND NOT j.needs_keys AND EXISTS (SELECT 1 FROM sqlq_capacities WHERE gate = made.value)
      AND made.value IN ('limit:pysqlq.queue/' || j.queue, iif(t.is_overridden AND t.declared_limit_to IS NULL, 'limit:' || t.limit_key, NULL))
      AND NOT EXISTS (SELECT 1 FROM sqlq_slots s WHERE s.gate = made.value AND s.job_id = j.id);
END;

-- Gives a running job its place at a gate that only an override has made.
DROP VIEW IF EXISTS sqlq_count_running;
CREATE VIEW sqlq_count_running (job_id, gate) AS SELECT NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_count_running_call INSTEAD OF INSERT ON sqlq_count_running
BEGIN
    UPDATE sqlq_job_rows SET holds_slot = 1 WHERE id = NEW.job_id;
    INSERT INTO sqlq_slots (job_id, gate) VALUES (NEW.job_id, NEW.gate);
END;
