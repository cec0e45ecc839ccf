-- sqlq_add_joins(job_id, joined_ids, are_children): has the endings of these jobs kept for as long as that job is.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_add_joins;
CREATE VIEW sqlq_add_joins (job_id, joined_ids, are_children) AS SELECT NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_add_joins_call INSTEAD OF INSERT ON sqlq_add_joins
BEGIN
    INSERT INTO sqlq_joins (job_id, joined_id, is_child) SELECT NEW.job_id, value, NEW.are_children FROM json_each(NEW.joined_ids) WHERE TRUE
    ON CONFLICT DO UPDATE SET is_child = 1 WHERE NEW.are_children;
END;
