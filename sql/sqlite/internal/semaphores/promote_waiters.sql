-- sqlq_promote_waiters(gate, flood, share): makes ready as many waiters as a gate has free places, by priority, in every
-- queue that has some: one queue may be paused or unserved. A claim sends any surplus back to wait. Given flood, a gate
-- with any free place lets up to 10,000 waiters of each queue go.
-- SQLite: no queue gets more than share at once. A flood's waiters are added to the reply.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_promote_waiters;
CREATE VIEW sqlq_promote_waiters (gate, flood, share) AS SELECT NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_promote_waiters_call INSTEAD OF INSERT ON sqlq_promote_waiters
BEGIN
    INSERT INTO sqlq_promote_queue
    SELECT NEW.gate, NEW.flood, NEW.share, waited.queue, CAST(
               -- If a publish has taken this gate from the waiter's task, it has no limit, and every waiter goes.
               coalesce((SELECT g.capacity FROM sqlq_job_gates g WHERE g.gate = NEW.gate AND g.id = (
                   SELECT j.id FROM sqlq_job_rows j WHERE j.waits_on = NEW.gate AND j.queue = waited.queue
                   ORDER BY j.priority, j.id LIMIT 1)), 2147483647)
               - (SELECT total(s.places) FROM sqlq_slots s
                  WHERE s.gate = NEW.gate AND s.job_id IS NOT NULL AND (s.expires_at IS NULL OR s.expires_at > (SELECT now FROM sqlq_clock))) AS INTEGER)
    FROM (
        WITH RECURSIVE names (queue) AS (
            SELECT min(queue) FROM sqlq_job_rows WHERE waits_on = NEW.gate
            UNION ALL
            SELECT (SELECT min(j.queue) FROM sqlq_job_rows j WHERE j.waits_on = NEW.gate AND j.queue > names.queue)
            FROM names WHERE queue IS NOT NULL)
        SELECT queue FROM names WHERE queue IS NOT NULL) waited;
END;

DROP VIEW IF EXISTS sqlq_promote_queue;
CREATE VIEW sqlq_promote_queue (gate, flood, share, queue, free) AS SELECT NULL, NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_promote_queue_call INSTEAD OF INSERT ON sqlq_promote_queue
WHEN NEW.free > 0
BEGIN
    -- The gate promotes again if it has more room, or if a waiter may go elsewhere for its new keys.
    INSERT INTO sqlq_slots (gate, expires_at)
    SELECT NEW.gate, 0 FROM (
        SELECT count(*) AS waiters, max(lacks_keys) AS any_lacks_keys FROM (
            SELECT lacks_keys FROM sqlq_job_rules WHERE waits_on = NEW.gate AND queue = NEW.queue
            ORDER BY priority, id LIMIT min(NEW.free, NEW.share + 1)))
    WHERE any_lacks_keys OR waiters > NEW.share;
    UPDATE sqlq_job_rows SET state = 'ready', wait_kind = NULL, waits_on = NULL WHERE id IN (
        SELECT id FROM sqlq_job_rows WHERE waits_on = NEW.gate AND queue = NEW.queue
        ORDER BY priority, id LIMIT iif(NEW.flood, NEW.share, min(NEW.free, NEW.share)));
    UPDATE sqlq_scratch SET reply = reply + changes() WHERE NEW.flood;
END;
