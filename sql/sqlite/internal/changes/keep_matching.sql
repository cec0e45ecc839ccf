-- sqlq_keep_matching(selection, most): leaves in sqlq_scratch.candidates the first `most` of its jobs that pass every
-- filter of a checked selection. If that may leave some out, it moves after_id back to the last one kept.
-- This is the one place where this dialect says what the filters mean.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_keep_matching;
CREATE VIEW sqlq_keep_matching (selection, most) AS SELECT NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_keep_matching_call INSTEAD OF INSERT ON sqlq_keep_matching
BEGIN
    UPDATE sqlq_scratch SET (candidates, after_id) = (
        SELECT json_group_array(id), iif(count(*) = NEW.most, max(id), after_id) FROM (
            SELECT j.id FROM json_each(candidates) given CROSS JOIN sqlq_job_rows j NOT INDEXED ON j.id = given.value
            WHERE j.state = coalesce(NEW.selection ->> 'state', j.state)
              AND j.queue = coalesce(NEW.selection ->> 'queue', j.queue)
              AND j.task = coalesce(NEW.selection ->> 'task', j.task)
            ORDER BY j.id LIMIT NEW.most));
END;
