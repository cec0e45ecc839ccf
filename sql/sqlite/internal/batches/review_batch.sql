-- sqlq_review_batch(batch_id): reopens a batch that had ended, since it gets a note only when a member is retried. Or it ends
-- one with no member left to wait for, unless that has another note, which will bring it here again.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_review_batch;
CREATE VIEW sqlq_review_batch (batch_id) AS SELECT NULL WHERE 0;
CREATE TRIGGER sqlq_review_batch_call INSTEAD OF INSERT ON sqlq_review_batch
BEGIN
    INSERT INTO sqlq_set_ending (ending, job_ids)
    SELECT 'reopened', json_array(id) FROM sqlq_job_rows WHERE id = NEW.batch_id AND +state IN ('failed', 'cancelled');
    INSERT INTO sqlq_end_batch
    SELECT id, iif(finished < total, 'Members did not succeed: ' || failed || ' failed and ' || cancelled || ' cancelled, of ' || total, NULL)
    FROM sqlq_batches WHERE id = NEW.batch_id AND +state = 'blocked' AND pending = 0
      AND NOT EXISTS (SELECT 1 FROM sqlq_notes WHERE subject_id = NEW.batch_id AND kind <> 'parent');
END;

DROP VIEW IF EXISTS sqlq_end_batch;
CREATE VIEW sqlq_end_batch (batch_id, error) AS SELECT NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_end_batch_call INSTEAD OF INSERT ON sqlq_end_batch
BEGIN
    UPDATE sqlq_job_rows SET error = NEW.error WHERE id = NEW.batch_id AND NEW.error IS NOT NULL;
    INSERT INTO sqlq_set_ending (ending, job_ids)
    SELECT CASE WHEN cancel_requested THEN 'cancelled' WHEN NEW.error IS NULL THEN 'finished' ELSE 'failed' END, json_array(id)
    FROM sqlq_job_rows WHERE id = NEW.batch_id;
END;
