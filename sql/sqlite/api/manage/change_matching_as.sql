-- sqlq_change_matching_as(who, action, selection, low_id, high_id): does as sqlq_change_matching. A cancel notes who made it, as
-- sqlq_cancel_as does, unless who is null.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_change_matching_as;
CREATE VIEW sqlq_change_matching_as (who, action, selection, low_id, high_id) AS SELECT NULL, NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_change_matching_as_call INSTEAD OF INSERT ON sqlq_change_matching_as
BEGIN
    UPDATE sqlq_scratch SET candidates = (SELECT s.reply FROM sqlq_scans s WHERE request = json_array(json_object(
        'action', coalesce(NEW.action, ''), 'selection', NEW.selection || '', 'low_id', NEW.low_id, 'high_id', NEW.high_id)));
    UPDATE sqlq_scratch
    SET after_id = coalesce((SELECT value FROM json_each(candidates, '$.job_ids') ORDER BY value LIMIT 1 OFFSET 1000), candidates ->> 'next_id');
    UPDATE sqlq_scratch
    SET candidates = (SELECT json_group_array(value) FROM json_each(candidates, '$.job_ids') WHERE (value >= after_id) IS NOT TRUE);
    INSERT INTO sqlq_sign_cancels SELECT candidates, NEW.who FROM sqlq_scratch WHERE NEW.action = 'cancel';
    INSERT INTO sqlq_change_jobs SELECT NEW.action, candidates FROM sqlq_scratch;
    UPDATE sqlq_scratch SET reply = json_object('changed', reply, 'next_id', after_id), candidates = NULL;
END;

-- statement: write
INSERT INTO sqlq_change_matching_as (who, action, selection, low_id, high_id) VALUES (:who, :action, :selection, :low_id, :high_id);
-- statement: reply
SELECT value ->> 'changed' AS changed, value ->> 'next_id' AS next_id FROM sqlq_reply;
