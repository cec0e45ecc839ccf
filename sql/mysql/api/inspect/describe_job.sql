-- CALL sqlq_describe_job(job_id): the row of sqlq_get_job, and then run_time, process_id, is_stopping and is_orphaned. A claimed job
-- is stopping once it has been cancelled, and orphaned while its process is dead.
-- Locks: none.
DROP PROCEDURE IF EXISTS sqlq_describe_job;
CREATE PROCEDURE sqlq_describe_job(p_job_id BIGINT)
SQL SECURITY INVOKER BEGIN
    SELECT COALESCE(MAX(job_id), p_job_id) INTO p_job_id FROM sqlq_aliases WHERE id = p_job_id;
    SELECT j.id, j.task, j.queue, j.state, j.priority, j.attempts, j.crashes, j.args, j.meta, j.result, j.error,
           TIMESTAMPDIFF(MICROSECOND, '1970-01-01', j.created_at) / 1e6 AS created_at,
           TIMESTAMPDIFF(MICROSECOND, '1970-01-01', j.run_at) / 1e6 AS run_at,
           TIMESTAMPDIFF(MICROSECOND, '1970-01-01', j.started_at) / 1e6 AS started_at,
           TIMESTAMPDIFF(MICROSECOND, '1970-01-01', j.finished_at) / 1e6 AS finished_at, j.held_by,
           CASE (SELECT wait_kind FROM sqlq_job_waits WHERE id = p_job_id)
               WHEN 'pause' THEN 'paused queue' WHEN 'worker' THEN 'worker' ELSE j.waits_on
           END AS waits_on, j.errors, s.run_time, s.process_id, s.is_stopping, s.is_orphaned
    FROM sqlq_jobs j JOIN sqlq_summaries s ON s.id = p_job_id WHERE j.id = p_job_id;
END;
