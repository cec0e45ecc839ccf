-- sqlq_choose_capacity(gate): puts in force the gate's live override of the highest layer, or else none. A task's stop
-- also lies under a later timed limit of the task's name. Where that changes anything, the gate's waiters are looked at
-- again, and a window that has become shorter applies to the places in use.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_choose_capacity;
CREATE VIEW sqlq_choose_capacity (gate) AS SELECT NULL WHERE 0;
CREATE TRIGGER sqlq_choose_capacity_call INSTEAD OF INSERT ON sqlq_choose_capacity
BEGIN
    INSERT INTO sqlq_change_capacity SELECT NEW.gate, chosen.capacity, chosen.per, was.per FROM (
        SELECT (SELECT capacity FROM sqlq_live_overrides o WHERE gate = NEW.gate AND NOT (NEW.gate GLOB 'limit:pysqlq.task/*' AND EXISTS (
                    SELECT 1 FROM sqlq_live_overrides above WHERE above.subject = o.subject AND above.layer > o.layer AND above.id > o.id))
                ORDER BY layer DESC LIMIT 1) AS capacity,
               (SELECT per FROM sqlq_live_overrides WHERE gate = NEW.gate AND per IS NOT NULL ORDER BY layer DESC LIMIT 1) AS per) chosen
    LEFT JOIN sqlq_capacities was ON was.gate = NEW.gate WHERE (was.capacity, was.per) IS NOT (chosen.capacity, chosen.per);
END;

DROP VIEW IF EXISTS sqlq_change_capacity;
CREATE VIEW sqlq_change_capacity (gate, capacity, per, old_per) AS SELECT NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_change_capacity_call INSTEAD OF INSERT ON sqlq_change_capacity
BEGIN
    DELETE FROM sqlq_capacities WHERE gate = NEW.gate;
    INSERT INTO sqlq_capacities (gate, capacity, per) SELECT NEW.gate, NEW.capacity, NEW.per WHERE NEW.capacity IS NOT NULL;
    INSERT INTO sqlq_slots (gate, expires_at) SELECT NEW.gate, 0 FROM sqlq_job_rows WHERE waits_on = NEW.gate LIMIT 1;
    INSERT INTO sqlq_shorten_windows SELECT iif(is_prefix, NEW.gate || '/', NEW.gate), is_prefix, max(coalesce(NEW.per, per)) FROM (
        SELECT g.gate = NEW.gate AND g.has_key AS is_prefix, iif(g.gate = NEW.gate, coalesce(g.per, 1), t.rate_per) AS per
        FROM sqlq_task_groups g JOIN sqlq_tasks t USING (name) WHERE NEW.per IS NOT NEW.old_per AND instr(NEW.gate || '/', g.gate || '/') = 1)
    GROUP BY is_prefix HAVING max(coalesce(NEW.per, per)) < max(coalesce(NEW.old_per, per));
END;
