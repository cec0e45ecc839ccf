-- INSERT INTO sqlq_signal VALUES (job_id, name, payload): sends a signal to a job, in the caller's transaction. The payload
-- is any JSON value, and SQL's NULL stands for JSON's. Only the first signal of a name counts.
-- One for a job that has finished or is gone is dropped. A job that has failed or was cancelled keeps it for a retry.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_signal;
CREATE VIEW sqlq_signal (job_id, name, payload) AS SELECT NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_signal_call INSTEAD OF INSERT ON sqlq_signal
BEGIN
    SELECT CASE
        WHEN (CAST(NEW.job_id AS INTEGER) > 0 AND length(CAST(NEW.name AS BLOB)) BETWEEN 1 AND name_bytes) IS NOT TRUE
            THEN RAISE(ABORT, 'sqlq: a signal needs a job''s id, and a name of 1 to 255 bytes')
        WHEN length(CAST(NEW.payload AS BLOB)) > args_bytes THEN RAISE(ABORT, 'sqlq: the payload is larger than 2097152 bytes')
        WHEN NOT json_valid(coalesce(NEW.payload || '', 'null')) THEN RAISE(ABORT, 'sqlq: the payload is not valid JSON')
    END FROM sqlq_size_limits;
    INSERT INTO sqlq_refuse_unfinished_copy VALUES (NULL);
    INSERT INTO sqlq_add_signal
    SELECT id, NEW.name || '', coalesce(NEW.payload || '', 'null'), now FROM sqlq_clock, sqlq_job_rows
    WHERE id = coalesce((SELECT a.job_id FROM sqlq_aliases a WHERE a.id = NEW.job_id), NEW.job_id) AND state <> 'finished'
      AND NOT EXISTS (SELECT 1 FROM sqlq_signals WHERE job_id = id AND name = NEW.name || '');
END;

-- statement: write
INSERT INTO sqlq_signal (job_id, name, payload) VALUES (:job_id, :name, :payload);
