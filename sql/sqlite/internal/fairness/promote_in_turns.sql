-- sqlq_promote_in_turns(gate, queue, priority, free, share): makes ready up to so many of a gate's
-- waiters of one queue, from that priority on. Within a priority it takes one from each fair key in turn. The gate keeps
-- cursors of its own, since a worker's are also moved by other jobs. The gate promotes again if these were too few, or if one
-- may go elsewhere.
-- SQLite: the cursors are in sqlq_fairness.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_promote_in_turns;
CREATE VIEW sqlq_promote_in_turns (gate, queue, priority, free, share) AS SELECT NULL, NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_promote_in_turns_call INSTEAD OF INSERT ON sqlq_promote_in_turns
BEGIN
    INSERT INTO sqlq_slots (gate, expires_at)
    SELECT NEW.gate, 0 FROM (
        SELECT count(*) AS waiters, max(lacks_keys) AS any_lacks_keys FROM (
            SELECT lacks_keys FROM sqlq_job_rules WHERE waits_on = NEW.gate AND queue = NEW.queue AND priority >= NEW.priority
            ORDER BY priority LIMIT min(NEW.free, NEW.share)))
    WHERE any_lacks_keys OR waiters < NEW.free;
    UPDATE sqlq_fairness SET gate_cursors = '{}' WHERE (length(gate_cursors) < (SELECT cursors_bytes FROM sqlq_size_limits)) IS NOT TRUE;
    INSERT INTO sqlq_promote_next  -- There is a row for each turn.
    SELECT NEW.gate, NEW.queue, priority, '$."' || priority || ':' || hex(NEW.queue) || ':' || hex(NEW.gate) || '"'
    FROM sqlq_job_rows WHERE waits_on = NEW.gate AND queue = NEW.queue AND priority >= NEW.priority ORDER BY priority LIMIT min(NEW.free, NEW.share);
END;

DROP VIEW IF EXISTS sqlq_promote_next;
CREATE VIEW sqlq_promote_next (gate, queue, priority, path) AS SELECT NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_promote_next_call INSTEAD OF INSERT ON sqlq_promote_next
BEGIN
    UPDATE sqlq_fairness SET gate_cursors = json_set(gate_cursors, NEW.path, coalesce(
        (SELECT min(fair_key) FROM sqlq_job_rows
         WHERE waits_on = NEW.gate AND queue = NEW.queue AND priority = NEW.priority AND fair_key > coalesce(gate_cursors ->> NEW.path, '')),
        (SELECT min(fair_key) FROM sqlq_job_rows WHERE waits_on = NEW.gate AND queue = NEW.queue AND priority = NEW.priority)));
    UPDATE sqlq_job_rows SET state = 'ready', wait_kind = NULL, waits_on = NULL WHERE id = (
        SELECT min(id) FROM sqlq_job_rows INDEXED BY sqlq_jobs_to_promote
        WHERE waits_on = NEW.gate AND queue = NEW.queue AND priority = NEW.priority AND fair_key = (SELECT gate_cursors ->> NEW.path FROM sqlq_fairness));
END;
