-- sqlq_enqueue_report(job_id, error, failed): a job's process is gone, so its hooks can't run there. Adds a job of the
-- task pysqlq.report, with the same arguments, that has another worker run them.
-- Locks: the new row.
DROP PROCEDURE IF EXISTS sqlq_enqueue_report;
CREATE PROCEDURE sqlq_enqueue_report(p_job_id BIGINT, p_error LONGTEXT CHARSET utf8mb4, p_failed BOOLEAN)
SQL SECURITY INVOKER BEGIN
    INSERT INTO sqlq_job_rows (task, state, queue, priority, args, created_at, run_at, meta)
    SELECT 'pysqlq.report', 'ready', queue, priority, args, UTC_TIMESTAMP(6), run_at, JSON_OBJECT(
               'id', id, 'task', CONVERT(task USING utf8mb4), 'attempt', attempts, 'error', LEFT(p_error, 500),
               'failed', p_failed + 0, 'meta', meta)  -- + 0, or MariaDB quotes the number
    FROM sqlq_job_rows WHERE id = p_job_id;
END;
