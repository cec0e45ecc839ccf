-- get_state(job_id): one row with the job's state and progress, if it is kept. It reads so little that a watcher
-- may call it many times a second.
-- Locks: none.

-- statement: read
SELECT state, progress FROM sqlq_jobs WHERE id = coalesce((SELECT job_id FROM sqlq_aliases WHERE id = :job_id), :job_id);
