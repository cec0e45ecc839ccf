-- sqlq_enqueue_reports(job_ids, settlements): has a worker log the end of jobs that no worker saw end, and run their hooks.
-- Each report is a job of the task pysqlq.report, with the same arguments and the facts in its meta.
-- A job whose process is gone is reported if its task has hooks. One that has failed unstarted, as 'unknown', 'unfit' or
-- 'blocked', is reported once pysqlq.report has been published, since its own task may never have been.
-- For ten minutes, a report is left to the workers that have the task and its hooks.
-- Locks: the new rows.
CREATE OR REPLACE FUNCTION sqlq_enqueue_reports(p_job_ids bigint[], p_settlements jsonb) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO sqlq_job_rows (task, state, queue, priority, args, created_at, run_at, meta)
    SELECT 'pysqlq.report', 'ready', j.queue, j.priority, j.args, sqlq_now(), j.run_at, json_build_object(
               'id', j.id, 'task', j.task, 'attempt', j.attempts, 'outcome', s.outcome,
               'error', left(s.error, 500), 'failed', s.ending IS NOT DISTINCT FROM 'failed', 'meta', j.meta,
               'awaits_task_until', CASE WHEN t.wants_reports AND s.outcome <> 'unknown' THEN floor(date_part('epoch', sqlq_now())) + 600 END)
    FROM sqlq_job_rows j LEFT JOIN sqlq_tasks t ON t.name = j.task,
         jsonb_to_record(p_settlements -> j.id::text) s (outcome text, ending text, error text)
    WHERE j.id = ANY (p_job_ids) AND CASE WHEN s.outcome IN ('unknown', 'unfit', 'blocked')
        THEN j.task <> 'pysqlq.report' AND (SELECT true FROM sqlq_tasks WHERE name = 'pysqlq.report') ELSE t.wants_reports END;
    IF FOUND THEN
        PERFORM sqlq_wake();
    END IF;
END $$;
