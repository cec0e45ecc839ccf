-- get_job(job_id): the job, if it is kept, with times as seconds since 1970.
-- For a ready job that no worker will claim, waits_on is 'paused queue' or 'worker'.
-- Locks: none.

-- statement: read
SELECT j.id, j.task, j.queue, j.state, j.priority, j.attempts, j.crashes, j.args, j.meta, j.result, j.error,
       j.created_at, j.run_at, j.started_at, j.finished_at, (SELECT held_by FROM sqlq_jobs WHERE id = j.id) AS held_by,
       CASE (SELECT wait_kind FROM sqlq_job_waits WHERE id = :job_id)
           WHEN 'pause' THEN 'paused queue' WHEN 'worker' THEN 'worker' ELSE j.waits_on
       END AS waits_on, j.errors
FROM sqlq_job_rows j WHERE j.id = :job_id;
