-- sqlq_end_batches(batch_id, error): ends batches whose counts show no member left to wait for. One that was asked to cancel
-- ends cancelled. Any other finishes if all its members did, and otherwise fails.
-- SQLite: the caller has looked for notes, and gives the error, which is null if all the members finished.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_end_batches;
CREATE VIEW sqlq_end_batches (batch_id, error) AS SELECT NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_end_batches_call INSTEAD OF INSERT ON sqlq_end_batches
BEGIN
    UPDATE sqlq_job_rows SET error = NEW.error WHERE id = NEW.batch_id AND NEW.error IS NOT NULL;
    INSERT INTO sqlq_set_ending (ending, job_ids)
    SELECT CASE WHEN cancel_requested THEN 'cancelled' WHEN NEW.error IS NULL THEN 'finished' ELSE 'failed' END, json_array(id)
    FROM sqlq_job_rows WHERE id = NEW.batch_id;
END;
