-- The view sqlq_next_suspect: for each worker that holds no job, the crash suspects that it may run alone.
-- The read statements of released drivers use this view, so it keeps its name and its columns.
-- Locks: none.
DROP VIEW IF EXISTS sqlq_next_suspect;
CREATE VIEW sqlq_next_suspect AS
SELECT s.process_id, j.id AS job_id, j.priority
FROM sqlq_job_rows j CROSS JOIN sqlq_serves s
WHERE j.wait_kind = 'suspect'
  AND j.queue BETWEEN s.first_name AND s.last_name AND j.priority BETWEEN s.min_priority AND s.max_priority
  AND j.queue NOT IN (SELECT queue FROM sqlq_pauses)
  AND NOT EXISTS (SELECT 1 FROM sqlq_job_rows held WHERE held.process_id = s.process_id);
