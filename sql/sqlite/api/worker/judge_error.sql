-- judge_error(process_id, job_id): what an error in this claim would mean now. Returns one row: verdict, and
-- is_completed, which says that a committed transaction has completed the job.
--   'retry'  the job would run again; the outcome 'will retry' holds the database to that
--   'last'   it would fail for good; the outcome 'gave up' holds the database to that
--   'void'   neither, as it was cancelled or completed, or the process no longer holds it
-- Locks: none.

-- statement: read
WITH completed AS (SELECT job_id FROM sqlq_tokens WHERE job_id = :job_id AND process_id = :process_id AND is_completed)
SELECT coalesce(max(iif(j.attempts >= coalesce(j.max_attempts, t.max_attempts, s.max_attempts), 'last', 'retry')), 'void') AS verdict,
       :job_id IN completed AS is_completed
FROM sqlq_job_rows j, sqlq_settings s LEFT JOIN sqlq_tasks t ON t.name = j.task
WHERE j.id = :job_id AND j.process_id IS :process_id AND NOT j.cancel_requested AND j.id NOT IN completed;
