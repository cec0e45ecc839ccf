-- sqlq_enqueue_reports(settlements): has a worker log the end of jobs that no worker saw end, and run their hooks.
-- Each report is a job of the task pysqlq.report, with the same arguments and the facts in its meta.
-- A job whose process is gone is reported if its task has hooks. One that has failed unstarted, as 'unknown', 'unfit' or
-- 'blocked', is reported once pysqlq.report has been published, since its own task may never have been.
-- For ten minutes, a report is left to the workers that have the task and its hooks.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_enqueue_reports;
CREATE VIEW sqlq_enqueue_reports (settlements) AS SELECT NULL WHERE 0;
CREATE TRIGGER sqlq_enqueue_reports_call INSTEAD OF INSERT ON sqlq_enqueue_reports
WHEN NEW.settlements <> '[]'
BEGIN
    INSERT INTO sqlq_job_rows (task, state, queue, priority, args, created_at, run_at, meta)
    SELECT 'pysqlq.report', 'ready', j.queue, j.priority, j.args, c.now, j.run_at, json_object(
               'id', j.id, 'task', j.task, 'attempt', j.attempts, 'outcome', s.value ->> 'outcome',
               'error', substr(coalesce(s.value ->> 'error', j.error), 1, 500), 'failed', s.value ->> 'ending' IS 'failed', 'meta', j.meta,
               'awaits_task_until', iif(t.wants_reports AND s.value ->> 'outcome' <> 'unknown', CAST(c.now AS INTEGER) + 600, NULL))
    FROM sqlq_clock c CROSS JOIN json_each(NEW.settlements) s CROSS JOIN sqlq_job_rows j ON j.id = s.value ->> 'id'
    LEFT JOIN sqlq_tasks t ON t.name = j.task
    WHERE iif(s.value ->> 'outcome' IN ('unknown', 'unfit', 'blocked'),
              j.task <> 'pysqlq.report' AND EXISTS (SELECT 1 FROM sqlq_tasks WHERE name = 'pysqlq.report'), t.wants_reports);
END;
