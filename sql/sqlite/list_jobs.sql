-- list_jobs(state, queue, task, after_id, page_size): a page of jobs in id order. A null filter matches all.
-- Locks: none.

-- statement: read
SELECT id, task, queue, state, priority, attempts, run_at FROM sqlq_job_rows
WHERE (:state IS NULL OR state = :state) AND (:queue IS NULL OR queue = :queue) AND (:task IS NULL OR task = :task)
  AND id > :after_id
ORDER BY id LIMIT :page_size;
