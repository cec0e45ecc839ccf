-- describe_job(job_id): the row of sqlq_get_job, and then run_time, process_id, is_stopping and is_orphaned. A claimed job
-- is stopping once it has been cancelled, and orphaned while its process is dead.
-- Locks: none.

-- statement: read
SELECT j.id, j.task, j.queue, j.state, j.priority, j.attempts, j.crashes, j.args, j.meta, j.result, j.error,
       j.created_at, j.run_at, j.started_at, j.finished_at, (SELECT held_by FROM sqlq_jobs WHERE id = j.id) AS held_by,
       CASE (SELECT wait_kind FROM sqlq_job_waits WHERE id = :job_id)
           WHEN 'pause' THEN 'paused queue' WHEN 'worker' THEN 'worker' ELSE j.waits_on
       END AS waits_on, j.errors, s.run_time, s.process_id, s.is_stopping, s.is_orphaned
FROM sqlq_job_rows j JOIN sqlq_summaries s ON s.id = j.id WHERE j.id = :job_id;
