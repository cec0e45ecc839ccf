-- sqlq_tie_jobs(first_id, now, wait_kind, batch_id, parent_ids, options): adds the rows that make new jobs batches, members
-- or dependents.
-- SQLite: the jobs are those from first_id on. Batches and dependents get notes, and members are counted at once.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_tie_jobs;
CREATE VIEW sqlq_tie_jobs (first_id, now, wait_kind, batch_id, parent_ids, options) AS SELECT NULL, NULL, NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_tie_jobs_call INSTEAD OF INSERT ON sqlq_tie_jobs
WHEN coalesce(NEW.wait_kind, NEW.batch_id) IS NOT NULL
BEGIN
    INSERT INTO sqlq_batch_counts (id) SELECT id FROM sqlq_job_rows WHERE NEW.wait_kind = 'members' AND id >= NEW.first_id;
    INSERT INTO sqlq_edges (job_id, position, parent_id, run_when)
    SELECT j.id, parent.key + 1, parent.value, run_when
    FROM (SELECT coalesce(NEW.options ->> 'when', 'succeeded') AS run_when LIMIT 1)
    CROSS JOIN json_each(NEW.parent_ids) parent CROSS JOIN sqlq_job_rows j WHERE j.id >= NEW.first_id;
    INSERT INTO sqlq_notes (kind, subject_id, due_at)
    SELECT iif(NEW.wait_kind = 'members', 'count', 'dependent'), id, NEW.now FROM sqlq_job_rows
    WHERE NEW.wait_kind IS NOT NULL AND id >= NEW.first_id;

    INSERT INTO sqlq_members (batch_id, job_id)
    SELECT NEW.batch_id, id FROM sqlq_job_rows WHERE NEW.batch_id IS NOT NULL AND id >= NEW.first_id;
    UPDATE sqlq_batch_counts SET total = total + changes() WHERE id = NEW.batch_id;
    -- A job that joins a batch while that is being cancelled is cancelled too.
    INSERT INTO sqlq_notes (kind, subject_id, after_id)
    SELECT 'cancel', id, NEW.first_id - 1 FROM sqlq_job_rows WHERE id = NEW.batch_id AND cancel_requested AND +state = 'blocked';
END;
