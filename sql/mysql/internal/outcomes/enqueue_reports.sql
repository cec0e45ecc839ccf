-- sqlq_enqueue_reports(settlements): has another worker run the hooks of jobs whose process is gone, if their tasks have
-- any. Each report is a job of the task pysqlq.report, with the same arguments and the facts in its meta.
-- Locks: the new rows.
DROP PROCEDURE IF EXISTS sqlq_enqueue_reports;
CREATE PROCEDURE sqlq_enqueue_reports(p_settlements LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    INSERT INTO sqlq_job_rows (task, state, queue, priority, args, created_at, run_at, meta)
    SELECT 'pysqlq.report', 'ready', j.queue, j.priority, j.args, UTC_TIMESTAMP(6), j.run_at, JSON_OBJECT(
               'id', j.id, 'task', CONVERT(j.task USING utf8mb4), 'attempt', j.attempts, 'outcome', given.outcome,
               'error', LEFT(j.error, 500), 'failed', (given.ending <=> 'failed') + 0, 'meta', j.meta)
    FROM JSON_TABLE(p_settlements, '$[*]' COLUMNS (
        id BIGINT PATH '$.id', outcome VARCHAR(40) CHARSET utf8mb4 PATH '$.outcome', ending VARCHAR(10) PATH '$.ending')) given
    STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id
    STRAIGHT_JOIN sqlq_tasks t ON t.name = j.task WHERE t.wants_reports;
END;
