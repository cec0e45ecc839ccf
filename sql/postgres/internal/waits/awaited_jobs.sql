-- sqlq_awaited_jobs(job_id): gives one job that must end before this one can. That is the job that a dependent or a
-- join without a timeout watches, the job that has the turn in its order, or the last member of a batch that waits in one of these
-- ways. More than 1,000 ids from the batch's end, any pending member will do. A debounced job that is held may await its turn, or
-- else an earlier job that waits at a join. awaited_id is null for any other job. Following one job is enough: in a circle, it is
-- in the end the only one left.
-- PostgreSQL: it is a function of one job, which the planner inlines.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_awaited_jobs(p_job_id bigint)
RETURNS TABLE (id bigint, wait_kind text, holds_order boolean, awaited_id bigint) LANGUAGE sql STABLE AS $$
    SELECT j.id, CASE WHEN j.wait_kind = 'debounce' AND j.awaits_turn THEN 'order' ELSE j.wait_kind END,
           j.state = 'failed' AND j.keeps_turn, CASE
               WHEN starts_with(j.waits_on, 'job:') AND j.due_at IS NULL THEN substr(j.waits_on, 5)::bigint
               WHEN j.wait_kind IN ('order', 'debounce') AND j.awaits_turn THEN (
                   SELECT t.job_id FROM sqlq_order_heads(j.order_key) t WHERE t.place = 0 LIMIT 1)
               WHEN j.waits_on = 'earlier job' THEN (
                   SELECT t.job_id FROM sqlq_terms t
                   WHERE t.generation = ANY (sqlq_live_generations('terms')) AND t.debounce_line = (SELECT debounce_line FROM sqlq_terms WHERE job_id = j.id)
                     AND (SELECT w.wait_kind = 'join' FROM sqlq_job_rows w WHERE w.id = t.job_id) ORDER BY t.generation, t.debounce_line LIMIT 1)
               WHEN j.wait_kind = 'members' THEN (
                   SELECT m.job_id FROM sqlq_members m
                   WHERE m.batch_id = j.id AND (
                       SELECT w.wait_kind IN ('after', 'join', 'order', 'members') OR (w.finished_at IS NULL AND m.job_id < (SELECT max(job_id) FROM sqlq_members WHERE batch_id = j.id) - 1000)
                       FROM sqlq_job_rows w WHERE w.id = m.job_id)
                   ORDER BY m.job_id DESC LIMIT 1) END
    FROM sqlq_job_rows j WHERE j.id = p_job_id OFFSET 0
$$;
