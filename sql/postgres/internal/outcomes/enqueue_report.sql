-- sqlq_enqueue_report(job_id, outcome, error, failed): has another worker run the hooks of a job whose process is gone.
-- It adds a job of the task pysqlq.report, which has the same arguments and carries the facts in its meta.
-- Locks: the new row.
CREATE OR REPLACE FUNCTION sqlq_enqueue_report(p_job_id bigint, p_outcome text, p_error text, p_failed boolean)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO sqlq_job_rows (task, state, queue, priority, args, created_at, run_at, meta)
    SELECT 'pysqlq.report', 'ready', queue, priority, args, sqlq_now(), run_at, json_build_object(
               'id', id, 'task', task, 'attempt', attempts, 'outcome', p_outcome,
               'error', left(p_error, 500), 'failed', p_failed, 'meta', meta)
    FROM sqlq_job_rows WHERE id = p_job_id;
END $$;
