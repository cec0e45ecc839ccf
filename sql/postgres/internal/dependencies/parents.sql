-- sqlq_parents(parent_id, job_id): gives, for an edge, the parent's state as the dependent sees it. That is 'discarded' if
-- the parent was deleted before it ended, and null if the dependent named no kept job. Only an earlier job can be a parent,
-- so that no job waits for itself.
-- PostgreSQL: it is a function of one edge, which the planner inlines. Its row also says whether the parent's own row is
-- still in the queue, where it can change. The id is that of the job which the parent was merged into, if it was. With no
-- dependent, it is the parent's own. sqlq_review_dependents chooses the parent that decides.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_parents(p_parent_id bigint, p_job_id bigint)
RETURNS TABLE (id bigint, state text, may_change boolean) LANGUAGE sql STABLE AS $$
    SELECT queued.id, CASE WHEN (p_parent_id < p_job_id) IS NOT FALSE THEN coalesce(
               queued.state, (SELECT 'finished' FROM sqlq_finished_rows f WHERE f.id = queued.id),
               (SELECT v.state FROM sqlq_verdicts v WHERE v.job_id = p_parent_id AND (p_job_id <= v.last_dependent) IS NOT FALSE)) END,
           queued.state IS NOT NULL
    FROM (SELECT parent.id, (SELECT j.state FROM sqlq_job_rows j WHERE j.id = parent.id) AS state
          FROM (SELECT coalesce((SELECT a.job_id FROM sqlq_aliases a WHERE a.id = p_parent_id AND p_job_id IS NOT NULL), p_parent_id) AS id
                OFFSET 0) parent OFFSET 0) queued
    OFFSET 0  -- Without the offsets, each row would be looked up once for each use.
$$;
