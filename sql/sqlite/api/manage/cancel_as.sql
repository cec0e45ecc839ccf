-- sqlq_cancel_as(who, ids): does as sqlq_cancel, and notes who cancelled each job. A batch's members get the same name.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_cancel_as;
CREATE VIEW sqlq_cancel_as (who, ids) AS SELECT NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_cancel_as_call INSTEAD OF INSERT ON sqlq_cancel_as
BEGIN
    INSERT INTO sqlq_read_ids VALUES (NEW.ids);
    INSERT INTO sqlq_sign_cancels
    SELECT json_group_array(coalesce((SELECT job_id FROM sqlq_aliases a WHERE a.id = value), value)), NEW.who
    FROM json_each(replace(NEW.ids, '"', ''));
    INSERT INTO sqlq_resolve_ids VALUES ('cancel', NEW.ids);
END;

-- statement: write
INSERT INTO sqlq_cancel_as (who, ids) VALUES (:who, :ids);
-- statement: reply
SELECT value AS changed FROM sqlq_reply;
