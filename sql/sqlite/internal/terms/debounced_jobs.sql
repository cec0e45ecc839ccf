-- The view sqlq_debounced_jobs: says what merging must know of a debounced job that has not ended.
--   ends_first  It is running, or has steps.
--   is_held     It waits for a merge, or for an earlier job.
--   is_overdue  It has an order, and is still to start after its max_wait. Going last in that order again and again, it would
--               never run, so it takes in no more enqueues, unless the jobs of its debounce key differ in their order keys.
-- Locks: none.
DROP VIEW IF EXISTS sqlq_debounced_jobs;
CREATE VIEW sqlq_debounced_jobs AS
SELECT id, task, debounce_key, order_key, place > 0 AS awaits_turn, coalesce(latest_id, id) AS latest_id, attempts, created_at,
       process_id IS NOT NULL OR (is_long AND (SELECT l.steps > 0 OR l.checkpoint IS NOT NULL FROM sqlq_long_jobs l WHERE l.job_id = id)) IS TRUE AS ends_first,
       wait_kind IS 'debounce' AS is_held,
       (order_key IS NOT NULL AND attempts = 0 AND wait_kind IS NOT 'debounce' AND created_at + max_wait <= (SELECT now FROM sqlq_clock)) IS TRUE AS is_overdue
FROM sqlq_job_rows INDEXED BY sqlq_jobs_to_merge WHERE debounce_key IS NOT NULL AND finished_at IS NULL;
