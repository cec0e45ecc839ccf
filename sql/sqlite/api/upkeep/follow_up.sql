-- sqlq_follow_up(process_id): does some of the work that changes have left for overrides, batches and dependents, as sqlq_work and
-- sqlq_dispatch also do. Returns one row: followed, which is 0 once no such work is due. process_id is null, or else that
-- of an inline process.
-- Locks: the write lock. It writes nothing while there is nothing to do.
DROP VIEW IF EXISTS sqlq_follow_up;
CREATE VIEW sqlq_follow_up (process_id) AS SELECT NULL WHERE 0;
CREATE TRIGGER sqlq_follow_up_call INSTEAD OF INSERT ON sqlq_follow_up
BEGIN
    UPDATE sqlq_scratch SET followed = 0;
    INSERT INTO sqlq_apply_overrides SELECT now FROM sqlq_clock;
    INSERT INTO sqlq_follow_notes SELECT now FROM sqlq_clock;
    UPDATE sqlq_scratch SET reply = followed;
END;

-- statement: write
INSERT INTO sqlq_follow_up (process_id) VALUES (:process_id);
-- statement: reply
SELECT value AS followed FROM sqlq_reply;
