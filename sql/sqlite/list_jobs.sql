-- list_jobs(state, queue, task, low_id, high_id, newest_first, page_size): a page of the jobs whose ids are in
-- a range, ends included, in id order. A null filter matches all.
-- Locks: none.

-- statement: read
WITH matching AS NOT MATERIALIZED (
    SELECT id, task, queue, state, priority, attempts, run_at FROM sqlq_job_rows
    WHERE id BETWEEN :low_id AND :high_id
      AND (:state IS NULL OR state = :state) AND (:queue IS NULL OR queue = :queue) AND (:task IS NULL OR task = :task)
)
SELECT * FROM (SELECT * FROM matching ORDER BY id LIMIT iif(:newest_first, 0, :page_size))
UNION ALL
SELECT * FROM (SELECT * FROM matching ORDER BY id DESC LIMIT iif(:newest_first, :page_size, 0));
