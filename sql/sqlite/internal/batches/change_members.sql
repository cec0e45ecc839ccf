-- sqlq_change_members(kind, batch_id, after_id, now): follows the notes that ask for a batch's members to be changed, a page
-- at a time.
--   'cancel'   Cancels those that have not ended, or that hold their order keys, in the name of whoever cancelled the batch.
--   'retry'    Retries those that failed or expired.
--   'restore'  Also retries those that were cancelled, since the batch itself was.
--   'restart' and 'reset' are as those two, and have the members forget their steps.
-- After the last member, a 'count' note replaces the note.
-- SQLite: it is given the columns of one note, which the caller has deleted, and leaves a new one for the next page.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_change_members;
CREATE VIEW sqlq_change_members (kind, batch_id, after_id, now) AS SELECT NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_change_members_call INSTEAD OF INSERT ON sqlq_change_members
BEGIN
    INSERT INTO sqlq_change_page
    SELECT NEW.kind, NEW.batch_id, NEW.now, json_group_array(job_id),
           iif(count(*) = (SELECT notes_per_round FROM sqlq_size_limits), max(job_id), NULL)
    FROM (SELECT job_id FROM sqlq_members WHERE batch_id = NEW.batch_id AND job_id > NEW.after_id
            -- A cancel overtakes a retry that is still under way.
            AND (NEW.kind = 'cancel' OR (SELECT NOT cancel_requested FROM sqlq_job_rows WHERE id = NEW.batch_id))
          ORDER BY job_id LIMIT (SELECT notes_per_round FROM sqlq_size_limits));
END;

DROP VIEW IF EXISTS sqlq_change_page;
CREATE VIEW sqlq_change_page (kind, batch_id, now, job_ids, last_id) AS SELECT NULL, NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_change_page_call INSTEAD OF INSERT ON sqlq_change_page
BEGIN
    UPDATE sqlq_scratch SET allowance = allowance - json_array_length(NEW.job_ids);
    INSERT INTO sqlq_sign_cancels SELECT NEW.job_ids, cancelled_by FROM sqlq_job_rows WHERE id = NEW.batch_id AND NEW.kind = 'cancel';
    INSERT INTO sqlq_change_jobs
    SELECT CASE NEW.kind WHEN 'restore' THEN 'retry' WHEN 'reset' THEN 'restart' ELSE NEW.kind END, json_group_array(id) FROM sqlq_job_rows
    WHERE id IN (SELECT value FROM json_each(NEW.job_ids))
      AND (NEW.kind NOT IN ('retry', 'restart') OR state <> 'cancelled' OR (+expires_at <= finished_at AND error GLOB 'Expired:*'));
    INSERT INTO sqlq_notes (kind, subject_id, due_at, after_id)
    VALUES (iif(NEW.last_id IS NULL, 'count', NEW.kind), NEW.batch_id, iif(NEW.last_id IS NULL, 0, NEW.now), coalesce(NEW.last_id, 0));
END;
