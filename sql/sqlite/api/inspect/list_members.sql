-- list_members(batch_id, state, low_id, page_size): a page of a batch's kept members in id order, with the columns of
-- list_jobs. A null state matches all.
-- Locks: none.

-- statement: read
SELECT j.id, j.task, j.queue, j.state, j.priority, j.attempts, j.run_at
FROM sqlq_members m CROSS JOIN sqlq_job_rows j ON j.id = m.job_id
WHERE m.batch_id = :batch_id AND m.job_id >= :low_id AND (:state IS NULL OR j.state = :state)
ORDER BY m.job_id LIMIT :page_size;
