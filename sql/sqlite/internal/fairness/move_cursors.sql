-- sqlq_move_cursors(process_id, job_ids, all_passed): moves each line's cursor to the key of the last of these candidates
-- that was claimed or parked, and stores the cursors. With all_passed, the claim is going on past them, and the rest count
-- too.
-- Calls for listed tasks have cursors of their own, or one lane of a worker could keep setting the other's back.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_move_cursors;
CREATE VIEW sqlq_move_cursors (process_id, job_ids, all_passed) AS SELECT NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_move_cursors_call INSTEAD OF INSERT ON sqlq_move_cursors
BEGIN
    UPDATE sqlq_processes SET fair_cursors = (
        SELECT json_patch(iif(length(old) < cursors_bytes, old, '{}'), (
            SELECT json_group_object(line, nullif(fair_key, '')) FROM (  -- The key comes from the row that max chose.
                SELECT iif((SELECT is_listed FROM sqlq_scratch), 't', 'f') || j.priority || ':' || hex(j.queue) AS line, j.fair_key, max(given.key)
                FROM json_each(NEW.job_ids) given CROSS JOIN sqlq_job_rows j ON j.id = given.value
                WHERE NEW.all_passed OR +j.state <> 'ready' GROUP BY j.priority, j.queue)))
        FROM sqlq_size_limits, (SELECT coalesce(fair_cursors, cursors, '{}') AS old FROM sqlq_fairness))
    WHERE id = NEW.process_id;
END;
