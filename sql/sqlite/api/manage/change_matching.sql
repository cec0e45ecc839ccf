-- sqlq_change_matching(action, selection, low_id, high_id): does as sqlq_retry, sqlq_restart, sqlq_cancel, sqlq_discard or
-- sqlq_run_now to one page of the jobs whose ids are in a range, ends included. selection has the filters of find_jobs, and
-- a job changes only if it matches while it is locked. A call reads up to 10,000 jobs in id order, and changes up to 1,000.
-- Returns one row: changed, and next_id, which is the next call's low_id or else null.
-- SQLite: replies with a JSON object of the two.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_change_matching;
CREATE VIEW sqlq_change_matching (action, selection, low_id, high_id) AS SELECT NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_change_matching_call INSTEAD OF INSERT ON sqlq_change_matching
BEGIN
    INSERT INTO sqlq_change_matching_as VALUES (NULL, NEW.action, NEW.selection, NEW.low_id, NEW.high_id);
END;

-- statement: write
INSERT INTO sqlq_change_matching (action, selection, low_id, high_id) VALUES (:action, :selection, :low_id, :high_id);
-- statement: reply
SELECT value ->> 'changed' AS changed, value ->> 'next_id' AS next_id FROM sqlq_reply;
