-- The view sqlq_awaited_jobs: gives one job that must end before this one can. That is the job that a dependent or a
-- join without a timeout watches, the job that has the turn in its order, or the last member of a batch that waits in one of these
-- ways. More than 1,000 ids from the batch's end, any pending member will do. A debounced job that is held may await its turn, or
-- else an earlier job that waits at a join. awaited_id is null for any other job. Following one job is enough: in a circle, it is
-- in the end the only one left.
-- Locks: none.
DROP VIEW IF EXISTS sqlq_awaited_jobs;
CREATE VIEW sqlq_awaited_jobs AS
SELECT j.id, iif(j.wait_kind = 'debounce' AND j.place > 0, 'order', j.wait_kind) AS wait_kind,
       j.state = 'failed' AND j.keeps_turn AS holds_order, CASE
           WHEN j.waits_on GLOB 'job:*' AND j.due_at IS NULL THEN CAST(substr(j.waits_on, 5) AS INTEGER)
           WHEN j.wait_kind IN ('order', 'debounce') AND j.place > 0 THEN (
               SELECT t.id FROM sqlq_job_rows t INDEXED BY sqlq_jobs_in_order WHERE t.order_key = j.order_key AND t.place = 0)
           WHEN j.waits_on = 'earlier job' THEN (
               SELECT w.id FROM sqlq_job_rows w INDEXED BY sqlq_jobs_to_merge
               WHERE w.task = j.task AND w.debounce_key = j.debounce_key AND w.finished_at IS NULL AND w.wait_kind = 'join')
           WHEN j.wait_kind = 'members' THEN (
               SELECT m.job_id FROM sqlq_members m CROSS JOIN sqlq_job_rows w ON w.id = m.job_id
               WHERE m.batch_id = j.id AND (+w.wait_kind IN ('after', 'join', 'order', 'members')
                   OR (w.finished_at IS NULL AND m.job_id < (SELECT max(job_id) FROM sqlq_members WHERE batch_id = j.id) - 1000))
               ORDER BY m.job_id DESC LIMIT 1) END AS awaited_id
FROM sqlq_job_rows j;
