-- sqlq_reopen_jobs(job_ids): the part of sqlq_set_ending that puts jobs which had ended back in the queue. A batch, a
-- dependent that was never let run, a debounced job and one that lost its turn wait until they have been looked at again.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_reopen_jobs;
CREATE VIEW sqlq_reopen_jobs (job_ids) AS SELECT NULL WHERE 0;
CREATE TRIGGER sqlq_reopen_jobs_call INSTEAD OF INSERT ON sqlq_reopen_jobs
BEGIN
    INSERT INTO sqlq_notes (kind, subject_id)
    SELECT CASE WHEN task = 'pysqlq.batch' THEN 'count' WHEN debounce_key IS NULL THEN 'dependent' ELSE 'debounce' END, id FROM sqlq_job_rows
    WHERE id IN (SELECT value FROM json_each(NEW.job_ids)) AND +state IN ('failed', 'cancelled')
      AND (task = 'pysqlq.batch' OR awaited_parents IS NOT NULL OR +debounce_key IS NOT NULL);
    INSERT INTO sqlq_rejoin_terms
    SELECT id, order_key FROM sqlq_job_rows
    WHERE id IN (SELECT value FROM json_each(NEW.job_ids)) AND +state IN ('failed', 'cancelled') AND order_key IS NOT NULL AND +place IS NULL
    ORDER BY id;
    UPDATE sqlq_job_rows
    SET attempts = 0, crashes = 0, lone_crashes = 0, suspect_group = NULL, cancel_requested = 0, cancelled_by = NULL,
        started_at = iif(is_long, started_at, NULL), finished_at = NULL, unknown_since = NULL,
        (state, wait_kind, waits_on, run_at, error) = (
            SELECT CASE WHEN kind IS NULL THEN 'ready' WHEN kind = 'debounce' THEN 'scheduled' ELSE 'blocked' END, kind,
                   CASE kind WHEN 'order' THEN 'order:' || order_key WHEN 'debounce' THEN 'earlier job' ELSE kind END,
                   iif(kind IN ('members', 'after'), run_at, now), iif(kind IN ('members', 'after'), NULL, error)
            FROM sqlq_clock, (SELECT CASE WHEN task = 'pysqlq.batch' THEN 'members' WHEN awaited_parents IS NOT NULL THEN 'after'
                                          WHEN debounce_key IS NOT NULL THEN 'debounce' WHEN place > 0 THEN 'order' END AS kind))
    WHERE id IN (SELECT value FROM json_each(NEW.job_ids)) AND +state IN ('failed', 'cancelled');
    UPDATE sqlq_scratch SET changed = changes();
    INSERT INTO sqlq_pass_turns
    SELECT DISTINCT order_key, (SELECT now FROM sqlq_clock) FROM sqlq_job_rows
    WHERE id IN (SELECT value FROM json_each(NEW.job_ids)) AND order_key IS NOT NULL;
END;
