-- sqlq_drop_joins(job_id, now): follows 'joins' notes, for jobs that are gone. It deletes a page of their rows in sqlq_joins, so that
-- the verdicts which those kept can go. A note stays for as long as its job has rows left.
-- SQLite: it is given the job of one note, which the caller has deleted, and deletes the verdicts itself.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_drop_joins;
CREATE VIEW sqlq_drop_joins (job_id, now) AS SELECT NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_drop_joins_call INSTEAD OF INSERT ON sqlq_drop_joins
BEGIN
    INSERT INTO sqlq_drop_page_of_joins
    SELECT NEW.job_id, json_group_array(joined_id) FROM (
        SELECT joined_id FROM sqlq_joins WHERE job_id = NEW.job_id LIMIT (SELECT notes_per_round FROM sqlq_size_limits));
    INSERT INTO sqlq_notes (kind, subject_id, due_at) SELECT 'joins', NEW.job_id, NEW.now WHERE EXISTS (SELECT 1 FROM sqlq_joins WHERE job_id = NEW.job_id);
END;

DROP VIEW IF EXISTS sqlq_drop_page_of_joins;
CREATE VIEW sqlq_drop_page_of_joins (job_id, joined_ids) AS SELECT NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_drop_page_of_joins_call INSTEAD OF INSERT ON sqlq_drop_page_of_joins
BEGIN
    DELETE FROM sqlq_joins WHERE job_id = NEW.job_id AND joined_id IN (SELECT value FROM json_each(NEW.joined_ids));
    UPDATE sqlq_scratch SET allowance = allowance - changes();
    INSERT INTO sqlq_drop_verdicts VALUES (NEW.joined_ids);
END;
