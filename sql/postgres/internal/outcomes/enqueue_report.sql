-- sqlq_enqueue_report(job_id, error, failed): a job's process is gone, so its hooks can't run there. Adds a job of the
-- task pysqlq.report, with the same arguments, that has another worker run them.
-- Locks: the new row.
CREATE OR REPLACE FUNCTION sqlq_enqueue_report(p_job_id bigint, p_error text, p_failed boolean) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO sqlq_job_rows (task, state, queue, priority, args, created_at, run_at, meta)
    SELECT 'pysqlq.report', 'ready', queue, priority, args, sqlq_now(), run_at, json_build_object(
               'id', id, 'task', task, 'attempt', attempts, 'error', left(p_error, 500), 'failed', p_failed, 'meta', meta)
    FROM sqlq_job_rows WHERE id = p_job_id;
END $$;
