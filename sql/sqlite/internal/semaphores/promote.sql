-- sqlq_promote(gate, flood): makes ready as many waiters as the gate has free slots, by priority, in every
-- queue that has some: one queue may be paused or unserved. A claim sends any surplus back to wait.
-- Given flood, a gate with any free slot lets up to 10,000 waiters of each queue go, and the reply counts them.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_promote;
CREATE VIEW sqlq_promote (gate, flood) AS SELECT NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_promote_call INSTEAD OF INSERT ON sqlq_promote
WHEN EXISTS (SELECT 1 FROM sqlq_job_rows WHERE waits_on = NEW.gate)
BEGIN
    INSERT INTO sqlq_promote_queue
    SELECT NEW.gate, NEW.flood, best.queue,
           -- If a publish has taken this gate from the waiter's task, it has no limit, and every waiter goes.
           min(iif(own_gate = NEW.gate, own_capacity, 2147483647), iif(limit_gate = NEW.gate, limit_capacity, 2147483647),
               iif(rate_gate = NEW.gate, rate_capacity, 2147483647))
           - (SELECT count(job_id) FROM sqlq_slots WHERE gate = NEW.gate)
    FROM (
        WITH RECURSIVE names (queue) AS (
            SELECT min(queue) FROM sqlq_job_rows WHERE waits_on = NEW.gate
            UNION ALL
            SELECT (SELECT min(j.queue) FROM sqlq_job_rows j WHERE j.waits_on = NEW.gate AND j.queue > names.queue)
            FROM names WHERE queue IS NOT NULL)
        SELECT queue FROM names) waited
    CROSS JOIN sqlq_job_gates best ON best.id = (
        SELECT j.id FROM sqlq_job_rows j WHERE j.waits_on = NEW.gate AND j.queue = waited.queue
        ORDER BY j.priority, j.id LIMIT 1);
END;

DROP VIEW IF EXISTS sqlq_promote_queue;
CREATE VIEW sqlq_promote_queue (gate, flood, queue, free) AS SELECT NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_promote_queue_call INSTEAD OF INSERT ON sqlq_promote_queue
WHEN NEW.free > 0
BEGIN
    -- A job whose keys are out of date may go to another gate, and leave its place here unused.
    INSERT INTO sqlq_slots (gate, expires_at)
    SELECT NEW.gate, 0 WHERE EXISTS (
        SELECT 1 FROM (SELECT task, key_rule FROM sqlq_job_rows WHERE waits_on = NEW.gate AND queue = NEW.queue
                       ORDER BY priority, id LIMIT min(NEW.free, 1000)) j
        CROSS JOIN sqlq_tasks t ON t.name = j.task WHERE t.key_rule IS NOT NULL AND t.key_rule IS NOT j.key_rule);
    UPDATE sqlq_job_rows SET state = 'ready', wait_kind = NULL, waits_on = NULL WHERE id IN (
        SELECT id FROM sqlq_job_rows WHERE waits_on = NEW.gate AND queue = NEW.queue
        ORDER BY priority, id LIMIT iif(NEW.flood, 10000, min(NEW.free, 1000)));
    UPDATE sqlq_scratch SET reply = reply + changes() WHERE NEW.flood;
    INSERT INTO sqlq_slots (gate, expires_at)
    SELECT NEW.gate, 0 WHERE NEW.free > 1000
      AND EXISTS (SELECT 1 FROM sqlq_job_rows WHERE waits_on = NEW.gate AND queue = NEW.queue)
      AND NOT EXISTS (SELECT 1 FROM sqlq_slots WHERE gate = NEW.gate AND job_id IS NULL);
END;
