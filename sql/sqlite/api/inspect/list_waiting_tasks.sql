-- list_waiting_tasks(cap): a row for each task that has ready, scheduled or blocked jobs, with their number
-- and their lowest and highest ids. It reads about cap jobs in each of those states, and the newest cap jobs of all,
-- so if the numbers add up to cap or more, there may be other jobs and other tasks.
-- Locks: none.

-- statement: read
SELECT task, count(*) AS jobs, min(id) AS first_id, max(id) AS last_id FROM sqlq_job_rows NOT INDEXED
WHERE id IN (
    SELECT * FROM (SELECT id FROM sqlq_job_rows INDEXED BY sqlq_jobs_to_claim WHERE state = 'ready' LIMIT :cap)
    UNION ALL SELECT * FROM (SELECT id FROM sqlq_job_rows INDEXED BY sqlq_jobs_to_dispatch WHERE due_at IS NOT NULL LIMIT :cap)
    UNION ALL SELECT * FROM (SELECT id FROM sqlq_job_rows INDEXED BY sqlq_jobs_by_wait
               WHERE wait_kind IN ('limit', 'rate', 'order', 'debounce', 'signal', 'suspect', 'after', 'join', 'members') LIMIT :cap)
    UNION ALL SELECT * FROM (SELECT id FROM sqlq_job_rows ORDER BY id DESC LIMIT :cap))
  AND state IN ('ready', 'scheduled', 'blocked')
GROUP BY task ORDER BY task;
