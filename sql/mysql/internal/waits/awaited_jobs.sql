-- The view sqlq_awaited_jobs: gives one job that must end before this one can. That is the job that a dependent or a
-- join without a timeout watches, the job that has the turn in its order, or the last member of a batch that waits in one of these
-- ways. More than 1,000 ids from the batch's end, any pending member will do. A debounced job that is held may await its turn, or
-- else an earlier job that waits at a join. awaited_id is null for any other job. Following one job is enough: in a circle, it is
-- in the end the only one left.
-- Locks: none.
CREATE OR REPLACE ALGORITHM = MERGE SQL SECURITY INVOKER VIEW sqlq_awaited_jobs AS
SELECT j.id, IF(j.wait_kind = 'debounce' AND j.awaits_turn, 'order', j.wait_kind) AS wait_kind,
       j.state = 'failed' AND j.keeps_turn AS holds_order, CASE
           WHEN LEFT(j.waits_on, 4) = 'job:' AND j.due_at IS NULL THEN CAST(SUBSTRING(j.waits_on, 5) AS SIGNED)
           WHEN j.wait_kind IN ('order', 'debounce') AND j.awaits_turn THEN (
               SELECT t.job_id FROM sqlq_terms t FORCE INDEX (in_order) WHERE t.order_key = j.order_key AND t.place = 0 LIMIT 1)
           WHEN j.waits_on = 'earlier job' THEN (
               SELECT w.id FROM sqlq_terms own FORCE INDEX (PRIMARY) STRAIGHT_JOIN sqlq_terms t FORCE INDEX (to_merge) ON t.debounce_line = own.debounce_line
               STRAIGHT_JOIN sqlq_job_rows w FORCE INDEX (PRIMARY) ON w.id = t.job_id WHERE own.job_id = j.id AND w.wait_kind = 'join' LIMIT 1)
           WHEN j.wait_kind = 'members' THEN (
               SELECT m.job_id FROM sqlq_members m FORCE INDEX (PRIMARY) STRAIGHT_JOIN sqlq_job_rows w FORCE INDEX (PRIMARY) ON w.id = m.job_id
               WHERE m.batch_id = j.id AND (w.wait_kind IN ('after', 'join', 'order', 'members') OR (w.finished_at IS NULL AND m.job_id < (
                   SELECT newest.job_id FROM sqlq_members newest WHERE newest.batch_id = j.id ORDER BY newest.batch_id DESC, newest.job_id DESC LIMIT 1) - 1000))
               ORDER BY m.job_id DESC LIMIT 1) END AS awaited_id
FROM sqlq_job_rows j FORCE INDEX (PRIMARY);
