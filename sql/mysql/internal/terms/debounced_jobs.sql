-- The view sqlq_debounced_jobs: says what merging must know of a debounced job that has not ended.
--   ends_first  It is running, or has steps.
--   is_held     It waits for a merge, or for an earlier job.
--   is_overdue  It has an order, and is still to start after its max_wait. Going last in that order again and again, it would
--               never run, so it takes in no more enqueues, unless the jobs of its debounce key differ in their order keys.
-- Locks: none.
CREATE OR REPLACE ALGORITHM = MERGE SQL SECURITY INVOKER VIEW sqlq_debounced_jobs AS
SELECT j.id, j.order_key, j.awaits_turn, j.waits_on, j.latest_id, j.attempts, j.created_at,
       j.process_id IS NOT NULL OR (l.steps > 0 OR l.checkpoint IS NOT NULL) IS TRUE AS ends_first, j.wait_kind <=> 'debounce' AS is_held,
       (j.order_key IS NOT NULL AND j.attempts = 0 AND NOT j.wait_kind <=> 'debounce'
        AND j.created_at + INTERVAL ROUND(j.max_wait * 1e6) MICROSECOND <= UTC_TIMESTAMP(6)) IS TRUE AS is_overdue
FROM sqlq_job_rows j FORCE INDEX (PRIMARY) LEFT JOIN sqlq_long_jobs l FORCE INDEX (PRIMARY) ON l.job_id = j.id WHERE j.finished_at IS NULL;
