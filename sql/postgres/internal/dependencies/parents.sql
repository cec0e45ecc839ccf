-- sqlq_parents(parent_id, job_id): gives, for an edge, the parent's state as the dependent sees it. That is 'discarded' if
-- the parent was deleted before it ended, and null if the dependent named no kept job. Only an earlier job can be a parent,
-- so that no job waits for itself.
-- PostgreSQL: it is a function of one edge, which the planner inlines. Its row also says whether the parent's own row is
-- still in the queue, where it can change. The id is that of the job which the parent was merged into, if it was. With no
-- dependent, it is the parent's own. A parent that was skipped has finished without an attempt. sqlq_review_dependents
-- chooses the parent that decides.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_parents(p_parent_id bigint, p_job_id bigint)
RETURNS TABLE (id bigint, state text, may_change boolean, was_skipped boolean) LANGUAGE sql STABLE AS $$
    SELECT queued.id, CASE WHEN (p_parent_id < p_job_id) IS NOT FALSE THEN coalesce(queued.state, ended.state) END,
           queued.state IS NOT NULL, ended.was_skipped IS TRUE
    FROM (SELECT parent.id, (SELECT j.state FROM sqlq_job_rows j WHERE j.id = parent.id) AS state
          FROM (SELECT coalesce((SELECT a.job_id FROM sqlq_aliases a WHERE a.id = p_parent_id AND p_job_id IS NOT NULL), p_parent_id) AS id
                OFFSET 0) parent OFFSET 0) queued
    LEFT JOIN LATERAL (
        SELECT 'finished' AS state, f.attempts = 0 AND f.task <> 'pysqlq.batch' AS was_skipped FROM sqlq_finished_rows f
        WHERE queued.state IS NULL AND f.id = queued.id
        UNION ALL
        SELECT v.state, v.was_skipped FROM sqlq_verdicts v
        WHERE queued.state IS NULL AND v.job_id = p_parent_id AND (p_job_id <= v.last_dependent) IS NOT FALSE
        LIMIT 1) ended ON true
    OFFSET 0  -- Without the offsets, each row would be looked up once for each use.
$$;
