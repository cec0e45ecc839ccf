-- sqlq_enqueue_reports(settlements): has a worker log the end of jobs that no worker saw end, and run their hooks.
-- Each report is a job of the task pysqlq.report, with the same arguments and the facts in its meta.
-- A job whose process is gone is reported if its task has hooks. One that has failed unstarted, as 'unknown', 'unfit' or
-- 'blocked', is reported once pysqlq.report has been published, since its own task may never have been.
-- For ten minutes, a report is left to the workers that have the task and its hooks.
-- Locks: the new rows.
DROP PROCEDURE IF EXISTS sqlq_enqueue_reports;
CREATE PROCEDURE sqlq_enqueue_reports(p_settlements LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_now DATETIME(6) DEFAULT UTC_TIMESTAMP(6);
    DECLARE v_is_published BOOLEAN;

    SELECT COUNT(*) INTO v_is_published FROM sqlq_tasks WHERE name = 'pysqlq.report';
    INSERT INTO sqlq_job_rows (task, state, queue, priority, args, created_at, run_at, meta)
    SELECT 'pysqlq.report', 'ready', j.queue, j.priority, j.args, v_now, j.run_at, JSON_OBJECT(
               'id', j.id, 'task', CONVERT(j.task USING utf8mb4), 'attempt', j.attempts, 'outcome', given.outcome,
               'error', LEFT(j.error, 500), 'failed', (given.ending <=> 'failed') + 0, 'meta', j.meta,
               'awaits_task_until', IF(t.wants_reports AND given.outcome <> 'unknown', TIMESTAMPDIFF(SECOND, '1970-01-01', v_now) + 600, NULL))
    FROM JSON_TABLE(p_settlements, '$[*]' COLUMNS (
        id BIGINT PATH '$.id', outcome VARCHAR(40) CHARSET utf8mb4 PATH '$.outcome', ending VARCHAR(10) PATH '$.ending')) given
    STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id LEFT JOIN sqlq_tasks t ON t.name = j.task
    WHERE IF(given.outcome IN ('unknown', 'unfit', 'blocked'), j.task <> 'pysqlq.report' AND v_is_published, t.wants_reports);
END;
