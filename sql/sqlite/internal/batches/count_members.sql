-- sqlq_count_members(batch_id): follows 'count' notes. It reopens the batches that had ended, and ends those with no member
-- left to wait for. A cancelled batch stays so if a failed member has only been cancelled too.
-- SQLite: it is given one note's batch, whose counts sqlq_note_endings has already changed. One that had ended gets a note
-- only when a member is retried. One that has another note is not ended, since following that will bring it here again.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_count_members;
CREATE VIEW sqlq_count_members (batch_id) AS SELECT NULL WHERE 0;
CREATE TRIGGER sqlq_count_members_call INSTEAD OF INSERT ON sqlq_count_members
BEGIN
    INSERT INTO sqlq_set_ending (ending, job_ids)
    SELECT 'reopened', json_array(id) FROM sqlq_batches
    WHERE id = NEW.batch_id AND (+state = 'failed' OR (+state = 'cancelled' AND (pending > 0 OR finished = total)));
    INSERT INTO sqlq_end_batches
    SELECT id, iif(finished < total, 'Members did not succeed: ' || failed || ' failed and ' || cancelled || ' cancelled, of ' || total, NULL)
    FROM sqlq_batches WHERE id = NEW.batch_id AND +state = 'blocked' AND pending = 0
      AND NOT EXISTS (SELECT 1 FROM sqlq_notes WHERE subject_id = NEW.batch_id AND kind <> 'parent');
END;
