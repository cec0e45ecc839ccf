-- sqlq_change_matching(action, selection, low_id, high_id): does as sqlq_retry, sqlq_restart, sqlq_cancel, sqlq_discard or
-- sqlq_run_now to one page of the jobs whose ids are in a range, ends included. selection is a JSON object with any of
-- state, queue and task, and a job changes only if it matches. A call reads up to 10,000 jobs in id order, and changes
-- up to 1,000. Replies with a JSON object: changed, and next_id, which is the next call's low_id or else null.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_change_matching;
CREATE VIEW sqlq_change_matching (action, selection, low_id, high_id) AS SELECT NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_change_matching_call INSTEAD OF INSERT ON sqlq_change_matching
BEGIN
    SELECT CASE
        WHEN (NEW.action IN ('retry', 'restart', 'cancel', 'discard', 'run_now')) IS NOT TRUE
            THEN RAISE(ABORT, 'sqlq: the action must be retry, restart, cancel, discard or run_now')
        WHEN typeof(NEW.low_id) <> 'integer' OR typeof(NEW.high_id) <> 'integer'
            THEN RAISE(ABORT, 'sqlq: low_id and high_id must be integers')
    END;
    INSERT INTO sqlq_check_selection VALUES (NEW.selection);

    INSERT INTO sqlq_scan_jobs (states, low_id, high_id, most)
    SELECT json_group_array(value), NEW.low_id, NEW.high_id, 10000 FROM json_each(CASE NEW.action
        WHEN 'retry' THEN '["failed", "cancelled"]'
        WHEN 'restart' THEN '["failed", "cancelled"]'
        WHEN 'cancel' THEN '["scheduled", "ready", "blocked", "claimed"]'
        WHEN 'discard' THEN '["scheduled", "ready", "blocked", "finished", "failed", "cancelled"]'
        WHEN 'run_now' THEN '["scheduled"]'
    END) WHERE value = coalesce(NEW.selection ->> 'state', value);
    INSERT INTO sqlq_keep_matching (selection, most) VALUES (NEW.selection, 1000);
    INSERT INTO sqlq_change_jobs SELECT NEW.action, candidates FROM sqlq_scratch;
    UPDATE sqlq_scratch
    SET reply = json_object('changed', reply, 'next_id', iif(after_id < NEW.high_id, after_id + 1, NULL)), candidates = NULL;
END;

-- statement: write
INSERT INTO sqlq_change_matching (action, selection, low_id, high_id) VALUES (:action, :selection, :low_id, :high_id);
-- statement: reply
SELECT value ->> 'changed' AS changed, value ->> 'next_id' AS next_id FROM sqlq_reply;
