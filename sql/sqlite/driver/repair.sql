-- sqlq_repair(): the part of sqlq_mend that never waits, which the dispatcher runs. It frees what jobs that were deleted by
-- hand still hold, and promotes the waiters behind a job that no worker's priority range covers. Returns one row: promoted.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_repair;
CREATE VIEW sqlq_repair (unused) AS SELECT NULL WHERE 0;
CREATE TRIGGER sqlq_repair_call INSTEAD OF INSERT ON sqlq_repair
BEGIN
    UPDATE sqlq_slots SET expires_at = 0 WHERE id IN (SELECT id FROM sqlq_lost_slots);
    UPDATE sqlq_scratch SET reply = 0;
    -- A gate with slots in use promotes by itself when they end.
    INSERT INTO sqlq_promote_waiters
    SELECT w.gate, 1, 10000 FROM sqlq_waited_gates w WHERE NOT EXISTS (SELECT 1 FROM sqlq_slots s WHERE s.gate = w.gate);
    INSERT INTO sqlq_free_expired_slots VALUES ((SELECT now FROM sqlq_clock));
END;

-- statement: write
INSERT INTO sqlq_repair DEFAULT VALUES;
-- statement: reply
SELECT value AS promoted FROM sqlq_reply;
