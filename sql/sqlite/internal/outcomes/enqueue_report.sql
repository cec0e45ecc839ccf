-- sqlq_enqueue_report(job_id, outcome, error, failed): has another worker run the hooks of a job whose process is gone.
-- It adds a job of the task pysqlq.report, which has the same arguments and carries the facts in its meta.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_enqueue_report;
CREATE VIEW sqlq_enqueue_report (job_id, outcome, error, failed) AS SELECT NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_enqueue_report_call INSTEAD OF INSERT ON sqlq_enqueue_report
BEGIN
    INSERT INTO sqlq_job_rows (task, state, queue, priority, args, created_at, run_at, meta)
    SELECT 'pysqlq.report', 'ready', queue, priority, args, (SELECT now FROM sqlq_clock), run_at, json_object(
               'id', id, 'task', task, 'attempt', attempts, 'outcome', NEW.outcome,
               'error', substr(NEW.error, 1, 500), 'failed', NEW.failed, 'meta', meta)
    FROM sqlq_job_rows WHERE id = NEW.job_id;
END;
