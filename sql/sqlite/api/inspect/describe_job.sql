-- describe_job(job_id): the row of sqlq_get_job, and then run_time, process_id, is_stopping, is_orphaned, progress and
-- cancelled_by. A claimed job is stopping once it has been cancelled, and orphaned while its process is dead.
-- Locks: none.

-- statement: read
SELECT j.*, s.run_time, s.process_id, s.is_stopping, s.is_orphaned, (SELECT l.progress FROM sqlq_long_jobs l WHERE l.job_id = j.id) AS progress,
       (SELECT r.cancelled_by FROM sqlq_job_rows r WHERE r.id = j.id AND j.state NOT IN ('finished', 'failed')) AS cancelled_by
FROM sqlq_get_job j JOIN sqlq_summaries s ON s.id = j.id WHERE j.id = coalesce((SELECT job_id FROM sqlq_aliases WHERE id = :job_id), :job_id);
