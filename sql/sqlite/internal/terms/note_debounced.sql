-- sqlq_note_debounced(job_ids): leaves a 'debounce' note for the task and key of each of these jobs that has one.
-- SQLite: job_ids may also be outcomes. The note names another job of that key, and without one it is not needed.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_note_debounced;
CREATE VIEW sqlq_note_debounced (job_ids) AS SELECT NULL WHERE 0;
CREATE TRIGGER sqlq_note_debounced_call INSTEAD OF INSERT ON sqlq_note_debounced
BEGIN
    INSERT INTO sqlq_notes (kind, subject_id)
    WITH given AS (SELECT iif(type = 'object', value ->> 'id', value) AS id FROM json_each(NEW.job_ids))
    SELECT DISTINCT 'debounce', other.id FROM given CROSS JOIN sqlq_job_rows j ON j.id = given.id CROSS JOIN sqlq_job_rows other ON other.id = (
        SELECT id FROM sqlq_debounced_jobs WHERE task = j.task AND debounce_key = j.debounce_key AND id NOT IN given ORDER BY id DESC LIMIT 1)
    WHERE j.debounce_key IS NOT NULL;
END;
