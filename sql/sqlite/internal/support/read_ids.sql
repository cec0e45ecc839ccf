-- sqlq_read_ids(ids): refuses the call unless it is given a JSON array of up to 10,000 positive integers.
-- Each may be in quotes, since some drivers give a 64-bit integer as text.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_read_ids;
CREATE VIEW sqlq_read_ids (ids) AS SELECT NULL WHERE 0;
CREATE TRIGGER sqlq_read_ids_call INSTEAD OF INSERT ON sqlq_read_ids
BEGIN
    SELECT CASE
        WHEN iif(json_valid(NEW.ids), json_type(NEW.ids) <> 'array' OR EXISTS (
                SELECT 1 FROM json_each(NEW.ids) WHERE type NOT IN ('integer', 'text') OR max(CAST(value AS INTEGER), 0) || '' <> value || ''), 1)
            THEN RAISE(ABORT, 'sqlq: ids must be a JSON array of positive integers')
        WHEN json_array_length(NEW.ids) > (SELECT jobs_per_call FROM sqlq_size_limits)
            THEN RAISE(ABORT, 'sqlq: give at most 10000 ids in a call')
    END;
END;
