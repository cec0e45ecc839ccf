-- sqlq_reopen_jobs(job_ids): the part of sqlq_set_ending that puts jobs which had ended back in the queue. A batch, a
-- dependent that was never let run, and a job that lost its turn are blocked until they have been looked at again.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_reopen_jobs;
CREATE VIEW sqlq_reopen_jobs (job_ids) AS SELECT NULL WHERE 0;
CREATE TRIGGER sqlq_reopen_jobs_call INSTEAD OF INSERT ON sqlq_reopen_jobs
BEGIN
    INSERT INTO sqlq_notes (kind, subject_id)
    SELECT iif(task = 'pysqlq.batch', 'count', 'dependent'), id FROM sqlq_job_rows
    WHERE id IN (SELECT value FROM json_each(NEW.job_ids)) AND +state IN ('failed', 'cancelled')
      AND (task = 'pysqlq.batch' OR awaited_parents IS NOT NULL);
    INSERT INTO sqlq_rejoin_terms
    SELECT id, order_key FROM sqlq_job_rows
    WHERE id IN (SELECT value FROM json_each(NEW.job_ids)) AND +state IN ('failed', 'cancelled') AND order_key IS NOT NULL AND +place IS NULL
    ORDER BY id;
    UPDATE sqlq_job_rows
    SET attempts = 0, crashes = 0, lone_crashes = 0, suspect_group = NULL, cancel_requested = 0,
        started_at = iif(is_long, started_at, NULL), finished_at = NULL, unknown_since = NULL,
        (state, wait_kind, waits_on, run_at, error) = (
            SELECT iif(kind IS NULL, 'ready', 'blocked'), kind, iif(kind = 'order', 'order:' || order_key, kind),
                   iif(kind <> 'order', run_at, now), iif(kind <> 'order', NULL, error)
            FROM sqlq_clock, (SELECT CASE WHEN task = 'pysqlq.batch' THEN 'members' WHEN awaited_parents IS NOT NULL THEN 'after'
                                          WHEN place > 0 THEN 'order' END AS kind))
    WHERE id IN (SELECT value FROM json_each(NEW.job_ids)) AND +state IN ('failed', 'cancelled');
    UPDATE sqlq_scratch SET changed = changes();
    INSERT INTO sqlq_pass_turns
    SELECT DISTINCT order_key, (SELECT now FROM sqlq_clock) FROM sqlq_job_rows
    WHERE id IN (SELECT value FROM json_each(NEW.job_ids)) AND order_key IS NOT NULL;
END;
