-- sqlq_list_inputs(job_id): a row for each of the job's parents, in the order of its option "after". The state is as in
-- list_related. A parent that succeeded has its result, or else an error if that could not be stored.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_list_inputs(p_job_id bigint) RETURNS TABLE (id bigint, state text, result text, error text)
LANGUAGE plpgsql STABLE SET search_path FROM CURRENT
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_hashjoin = off SET enable_mergejoin = off
SET plan_cache_mode = force_generic_plan SET jit = off  -- sqlq_work_on says why.
AS $$
#variable_conflict use_column
BEGIN
    RETURN QUERY
    SELECT e.parent_id, p.state, success.result, success.error
    FROM sqlq_edges e CROSS JOIN sqlq_parents(e.parent_id, e.job_id) p LEFT JOIN LATERAL (
        SELECT result, error FROM sqlq_finished_rows WHERE id = p.id
        UNION ALL SELECT result, error FROM sqlq_verdicts WHERE job_id = e.parent_id LIMIT 1) success ON p.state = 'finished'
    WHERE e.job_id = p_job_id ORDER BY e.position;
END $$;
