-- sqlq_enqueue_report(job_id, outcome, error, failed): has another worker run the hooks of a job whose process is gone.
-- It adds a job of the task pysqlq.report, which has the same arguments and carries the facts in its meta.
-- Locks: the new row.
DROP PROCEDURE IF EXISTS sqlq_enqueue_report;
CREATE PROCEDURE sqlq_enqueue_report(
    p_job_id BIGINT, p_outcome VARCHAR(20) CHARSET utf8mb4, p_error LONGTEXT CHARSET utf8mb4, p_failed BOOLEAN)
SQL SECURITY INVOKER BEGIN
    INSERT INTO sqlq_job_rows (task, state, queue, priority, args, created_at, run_at, meta)
    SELECT 'pysqlq.report', 'ready', queue, priority, args, UTC_TIMESTAMP(6), run_at, JSON_OBJECT(
               'id', id, 'task', CONVERT(task USING utf8mb4), 'attempt', attempts, 'outcome', p_outcome,
               -- Without + 0, MariaDB writes the number as a string.
               'error', LEFT(p_error, 500), 'failed', p_failed + 0, 'meta', meta)
    FROM sqlq_job_rows WHERE id = p_job_id;
END;
