-- sqlq_enqueue_reports(job_ids, settlements): has another worker run the hooks of jobs whose process is gone, if their
-- tasks have any. Each report is a job of the task pysqlq.report, with the same arguments and the facts in its meta.
-- Locks: the new rows.
CREATE OR REPLACE FUNCTION sqlq_enqueue_reports(p_job_ids bigint[], p_settlements jsonb) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO sqlq_job_rows (task, state, queue, priority, args, created_at, run_at, meta)
    SELECT 'pysqlq.report', 'ready', queue, priority, args, sqlq_now(), run_at, json_build_object(
               'id', id, 'task', task, 'attempt', attempts, 'outcome', s.outcome,
               'error', left(s.error, 500), 'failed', s.ending IS NOT DISTINCT FROM 'failed', 'meta', meta)
    FROM sqlq_job_rows j, jsonb_to_record(p_settlements -> j.id::text) s (outcome text, ending text, error text)
    WHERE j.id = ANY (p_job_ids) AND (SELECT wants_reports FROM sqlq_tasks WHERE name = j.task);
    IF FOUND THEN
        PERFORM sqlq_wake();
    END IF;
END $$;
