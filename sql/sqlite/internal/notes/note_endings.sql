-- sqlq_note_endings(ending, job_ids): tells the batches and the dependents of the jobs that one call to sqlq_set_ending
-- changes. Each batch's counts are to follow its members, and each watched job gets a 'parent' note.
-- SQLite: it is called before the change. It changes the counts itself, and leaves a 'count' note only for a batch that must
-- now end or reopen.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_note_endings;
CREATE VIEW sqlq_note_endings (ending, job_ids) AS SELECT NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_note_endings_call INSTEAD OF INSERT ON sqlq_note_endings
BEGIN
    INSERT INTO sqlq_note_group
    SELECT batch_id, iif(NEW.ending = 'reopened', state, NEW.ending), iif(NEW.ending = 'reopened', -count(*), count(*)),
           json_group_array(id) FILTER (WHERE is_watched)
    FROM sqlq_job_rows
    WHERE id IN (SELECT value FROM json_each(NEW.job_ids)) AND (batch_id IS NOT NULL OR is_watched) AND CASE NEW.ending
        WHEN 'finished' THEN TRUE WHEN 'reopened' THEN state IN ('failed', 'cancelled')
        ELSE process_id IS NULL AND state NOT IN ('finished', 'failed', 'cancelled') END
    GROUP BY 1, 2;
END;

DROP VIEW IF EXISTS sqlq_note_group;
CREATE VIEW sqlq_note_group (batch_id, state, members, watched_ids) AS SELECT NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_note_group_call INSTEAD OF INSERT ON sqlq_note_group
BEGIN
    INSERT INTO sqlq_notes (kind, subject_id) SELECT 'parent', value FROM json_each(NEW.watched_ids);
    UPDATE sqlq_batch_counts
    SET finished = finished + NEW.members * (NEW.state = 'finished'), failed = failed + NEW.members * (NEW.state = 'failed'),
        cancelled = cancelled + NEW.members * (NEW.state IN ('cancelled', 'discarded'))
    WHERE id = NEW.batch_id;
    INSERT INTO sqlq_notes (kind, subject_id)
    SELECT 'count', id FROM sqlq_batches WHERE id = NEW.batch_id AND (pending = 0 OR state <> 'blocked');
END;
