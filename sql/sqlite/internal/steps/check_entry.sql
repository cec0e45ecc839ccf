-- sqlq_check_entry(kind, state, value): refuses an entry of sqlq_save_steps whose state or value does not suit its kind.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_check_entry;
CREATE VIEW sqlq_check_entry (kind, state, value) AS SELECT NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_check_entry_call INSTEAD OF INSERT ON sqlq_check_entry
BEGIN
    SELECT CASE
        WHEN NEW.state IS NOT NULL THEN iif(NEW.kind IN ('step', 'join') AND NEW.state IN ('done', 'failed'), NULL,
            RAISE(ABORT, 'sqlq: a "state" is for a step or a join, and must be "done" or "failed"'))
        WHEN NEW.kind = 'progress' AND length(CAST(NEW.value AS BLOB)) > progress_bytes THEN RAISE(ABORT, 'sqlq: the progress is larger than 65536 bytes')
        WHEN NOT json_valid(coalesce(NEW.value, 'null')) THEN RAISE(ABORT, 'sqlq: a value is not valid JSON')
        WHEN NEW.kind = 'receive_any' AND (json_array_length(NEW.value) BETWEEN 1 AND awaited_signals
                                           AND NOT EXISTS (SELECT 1 FROM json_each(NEW.value) WHERE type <> 'text')) IS NOT TRUE
            THEN RAISE(ABORT, 'sqlq: the "value" of a receive_any must be a JSON array of 1 to 100 names')
    END FROM sqlq_size_limits;
    INSERT INTO sqlq_read_ids SELECT NEW.value WHERE NEW.kind = 'join' AND NEW.state IS NULL;
END;
