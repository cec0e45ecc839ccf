-- sqlq_enqueue_report(job_id, error, failed): a job's process is gone, so its hooks can't run there. Adds a job of the
-- task pysqlq.report, with the same arguments, that has another worker run them.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_enqueue_report;
CREATE VIEW sqlq_enqueue_report (job_id, error, failed) AS SELECT NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_enqueue_report_call INSTEAD OF INSERT ON sqlq_enqueue_report
BEGIN
    INSERT INTO sqlq_job_rows (task, state, queue, priority, args, created_at, run_at, meta)
    SELECT 'pysqlq.report', 'ready', queue, priority, args, (SELECT now FROM sqlq_clock), run_at, json_object(
               'id', id, 'task', task, 'attempt', attempts, 'error', substr(NEW.error, 1, 500), 'failed', NEW.failed, 'meta', meta)
    FROM sqlq_job_rows WHERE id = NEW.job_id;
END;
