-- sqlq_enqueue_reports(settlements): has another worker run the hooks of jobs whose process is gone, if their tasks have
-- any. Each report is a job of the task pysqlq.report, with the same arguments and the facts in its meta.
-- SQLite: the caller has left out the tasks that have none.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_enqueue_reports;
CREATE VIEW sqlq_enqueue_reports (settlements) AS SELECT NULL WHERE 0;
CREATE TRIGGER sqlq_enqueue_reports_call INSTEAD OF INSERT ON sqlq_enqueue_reports
WHEN NEW.settlements <> '[]'
BEGIN
    INSERT INTO sqlq_job_rows (task, state, queue, priority, args, created_at, run_at, meta)
    SELECT 'pysqlq.report', 'ready', queue, priority, args, (SELECT now FROM sqlq_clock), run_at, json_object(
               'id', j.id, 'task', task, 'attempt', attempts, 'outcome', s.value ->> 'outcome',
               'error', substr(s.value ->> 'error', 1, 500), 'failed', s.value ->> 'ending' IS 'failed', 'meta', meta)
    FROM json_each(NEW.settlements) s CROSS JOIN sqlq_job_rows j ON j.id = s.value ->> 'id';
END;
