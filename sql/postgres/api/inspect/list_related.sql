-- sqlq_list_related(job_id, most): rows for the job's 'batch', for up to `most` of each 'parent', and likewise each 'dependent'
-- and each 'child'. A job that is a child has its 'spawner' too, unless `most` is 0.
-- Parents that have not ended come first. Once a parent is no longer kept it has no task, and its state is how it ended,
-- or 'discarded', or null if it never was a kept job. run_when is the dependent's option "when".
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_list_related(p_job_id bigint, p_most integer)
RETURNS TABLE (relation text, id bigint, task text, state text, attempts integer, run_when text)
LANGUAGE plpgsql STABLE SET search_path FROM CURRENT
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_hashjoin = off SET enable_mergejoin = off
SET plan_cache_mode = force_generic_plan SET jit = off  -- sqlq_work_on says why.
AS $$
#variable_conflict use_column
BEGIN
    RETURN QUERY
    SELECT r.relation, r.id, j.task, CASE r.relation WHEN 'parent' THEN r.state ELSE coalesce(j.state, r.state) END, j.attempts, r.run_when FROM (
        SELECT 'batch' AS relation, batch_id AS id, NULL AS state, NULL AS run_when
        FROM (SELECT batch_id FROM sqlq_jobs WHERE id = p_job_id LIMIT 1) own WHERE batch_id IS NOT NULL
        UNION ALL
        (SELECT 'parent', p.id, p.state, e.run_when FROM sqlq_edges e, sqlq_parents(e.parent_id, e.job_id) p
         WHERE e.job_id = p_job_id
         ORDER BY (p.state IN ('scheduled', 'ready', 'blocked', 'claimed')) IS NOT TRUE, e.position LIMIT p_most)
        UNION ALL
        (SELECT DISTINCT ON (job_id) 'dependent', job_id, NULL, run_when FROM sqlq_edges
         WHERE parent_id = p_job_id ORDER BY job_id LIMIT p_most)
        UNION ALL
        (SELECT 'child', joined_id, (SELECT state FROM sqlq_verdicts v WHERE v.job_id = k.joined_id), NULL FROM sqlq_joins k
         WHERE job_id = p_job_id AND is_child ORDER BY job_id, joined_id LIMIT p_most)
        UNION ALL
        (SELECT 'spawner', job_id, NULL, NULL FROM sqlq_joins WHERE joined_id = p_job_id AND is_child ORDER BY joined_id LIMIT p_most)) r
    LEFT JOIN LATERAL (SELECT task, state, attempts FROM sqlq_jobs WHERE id = r.id LIMIT 1) j ON true;
END $$;
