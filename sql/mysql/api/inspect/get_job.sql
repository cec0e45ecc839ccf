-- CALL sqlq_get_job(job_id): the job, if it is kept, with times as seconds since 1970. The id of a debounced enqueue gives
-- the job that it was merged into.
-- For a ready job that no worker will claim, waits_on is 'paused queue' or 'worker'.
-- Locks: none.

-- The view sqlq_job_records has this row for each job, and sqlq_describe_job shares it.
CREATE OR REPLACE ALGORITHM = MERGE SQL SECURITY INVOKER VIEW sqlq_job_records AS
SELECT j.id, j.task, j.queue, j.state, j.priority, j.attempts, j.crashes, j.args, j.meta, j.result, j.error,
       TIMESTAMPDIFF(MICROSECOND, '1970-01-01', j.created_at) / 1e6 AS created_at,
       TIMESTAMPDIFF(MICROSECOND, '1970-01-01', j.run_at) / 1e6 AS run_at,
       TIMESTAMPDIFF(MICROSECOND, '1970-01-01', j.started_at) / 1e6 AS started_at,
       TIMESTAMPDIFF(MICROSECOND, '1970-01-01', j.finished_at) / 1e6 AS finished_at, j.held_by,
       CASE (SELECT CAST(w.wait_kind AS BINARY) FROM sqlq_job_waits w WHERE w.id = j.id)
           WHEN 'pause' THEN 'paused queue' WHEN 'worker' THEN 'worker' ELSE j.waits_on
       END AS waits_on, j.errors
FROM sqlq_jobs j;

DROP PROCEDURE IF EXISTS sqlq_get_job;
CREATE PROCEDURE sqlq_get_job(p_job_id BIGINT)
SQL SECURITY INVOKER BEGIN
    SELECT COALESCE(MAX(job_id), p_job_id) INTO p_job_id FROM sqlq_aliases WHERE id = p_job_id;
    SELECT * FROM sqlq_job_records WHERE id = p_job_id;
END;
