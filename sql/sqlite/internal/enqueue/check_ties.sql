-- sqlq_check_ties(task, jobs, options): refuses a batch, a member or a dependent that can't be added.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_check_ties;
CREATE VIEW sqlq_check_ties (task, jobs, options) AS SELECT NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_check_ties_call INSTEAD OF INSERT ON sqlq_check_ties
WHEN NEW.task = 'pysqlq.batch' OR coalesce(NEW.options ->> 'batch', NEW.options ->> 'after') IS NOT NULL
BEGIN
    SELECT CASE
        WHEN NEW.options ->> 'unique_key' IS NOT NULL
             OR (SELECT coalesce(unique_key, unique_argument) FROM sqlq_tasks WHERE name = NEW.task) IS NOT NULL
             OR EXISTS (SELECT 1 FROM json_each(NEW.jobs) WHERE iif(type = 'object', value ->> 'unique_key', NULL) IS NOT NULL)
            THEN RAISE(ABORT, 'sqlq: a batch, or a job with option "batch" or "after", can''t have a "unique_key"')
        WHEN (SELECT limit_discards FROM sqlq_tasks WHERE name = NEW.task)
            THEN RAISE(ABORT, 'sqlq: a job that its limit may discard can''t have "batch" or "after"')
        WHEN NEW.task = 'pysqlq.batch' AND coalesce(NEW.options ->> 'after', NEW.options ->> 'wait', NEW.options ->> 'run_at') IS NOT NULL
            THEN RAISE(ABORT, 'sqlq: a batch waits only for its members: give "after", "wait" or "run_at" to them')
        WHEN NEW.options ->> 'batch' IS NULL THEN NULL
        WHEN count(*) = 0 THEN RAISE(ABORT, 'sqlq: option "batch" names no batch that is kept and that this transaction can see')
        -- A member may have been retried, before the note that reopens the batch has been followed.
        WHEN state <> 'blocked' AND pending = 0 THEN RAISE(ABORT, 'sqlq: the batch has ended, so no job can join it')
        WHEN NEW.options ->> 'after' IS NOT NULL AND EXISTS (
            WITH RECURSIVE enclosing (id) AS (
                SELECT CAST(NEW.options ->> 'batch' AS INTEGER) UNION SELECT j.batch_id FROM enclosing CROSS JOIN sqlq_job_rows j USING (id))
            SELECT 1 FROM json_each(NEW.options, '$.after') WHERE CAST(value AS INTEGER) IN enclosing)
            THEN RAISE(ABORT, 'sqlq: a job can''t wait "after" its own batch, or one that encloses it')
        WHEN NEW.options ->> 'after' IS NOT NULL AND EXISTS (
            WITH RECURSIVE waiting (id) AS (
                SELECT CAST(NEW.options ->> 'batch' AS INTEGER)
                UNION SELECT b.id FROM waiting CROSS JOIN sqlq_job_rows j USING (id) CROSS JOIN sqlq_job_rows b ON b.id = j.batch_id
                UNION SELECT j.id FROM waiting CROSS JOIN sqlq_edges e ON e.parent_id = waiting.id CROSS JOIN sqlq_job_rows j ON j.id = e.job_id
                      WHERE j.awaited_parents IS NOT NULL AND j.state <> 'finished'
                LIMIT (SELECT jobs_searched_for_a_cycle FROM sqlq_size_limits))
            SELECT 1 FROM json_each(NEW.options, '$.after') WHERE CAST(value AS INTEGER) IN waiting)
            THEN RAISE(ABORT, 'sqlq: a job can''t wait "after" a job that waits for its batch')
    END FROM sqlq_batches WHERE id = NEW.options ->> 'batch';
END;
