-- list_cancelled(supervisor_id): a row (id) for each job of the supervisor's workers that was asked to stop.
-- Locks: none.

-- statement: read
SELECT j.id FROM sqlq_processes p CROSS JOIN sqlq_job_rows j ON j.process_id = p.id
WHERE p.supervisor_id = :supervisor_id AND j.cancel_requested;
