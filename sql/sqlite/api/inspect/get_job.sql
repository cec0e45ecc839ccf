-- get_job(job_id): the job, if it is kept, with times as seconds since 1970. The id of a debounced enqueue gives the job
-- that it was merged into.
-- For a ready job that no worker will claim, waits_on is 'paused queue' or 'worker'.
-- Locks: none.

-- The view has this row for each job, so that describe_job can share it.
DROP VIEW IF EXISTS sqlq_get_job;
CREATE VIEW sqlq_get_job AS
SELECT j.id, j.task, j.queue, j.state, j.priority, j.attempts, j.crashes, j.args, j.meta, j.result, j.error,
       j.created_at, j.run_at, j.started_at, j.finished_at, (SELECT held_by FROM sqlq_jobs WHERE id = j.id) AS held_by,
       CASE (SELECT wait_kind FROM sqlq_job_waits WHERE id = j.id)
           WHEN 'pause' THEN 'paused queue' WHEN 'worker' THEN 'worker' ELSE j.waits_on
       END AS waits_on, j.errors
FROM sqlq_job_rows j;

-- statement: read
SELECT * FROM sqlq_get_job WHERE id = coalesce((SELECT job_id FROM sqlq_aliases WHERE id = :job_id), :job_id);
