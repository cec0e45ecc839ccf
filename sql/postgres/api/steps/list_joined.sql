-- sqlq_list_joined(job_id, name): a row for each job of a join that is still stored as waiting, in the order
-- given. It has the id as given, the task if the job is kept, and the state, which is as in list_related. Then come the result,
-- the first 500 characters of the error, and for a batch that has succeeded, what sqlq_batch_results gives.
-- If the results are together larger than a step's value may be, each is an empty string.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_list_joined(p_job_id bigint, p_name text)
RETURNS TABLE (id bigint, task text, state text, result text, error text, batch text)
LANGUAGE plpgsql STABLE SET search_path FROM CURRENT
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_hashjoin = off SET enable_mergejoin = off
SET plan_cache_mode = force_generic_plan SET jit = off  -- sqlq_work_on says why.
AS $$
#variable_conflict use_column
DECLARE
    v_ids constant json := (SELECT value FROM sqlq_steps WHERE job_id = p_job_id AND name = p_name AND kind = 'join' AND state = 'waiting');
BEGIN
    RETURN QUERY
    SELECT given.id, j.task, j.state, CASE WHEN sum(octet_length(j.result)) OVER () > sqlq_size_limit('args bytes') THEN '' ELSE j.result END,
           left(j.error, 500), j.batch FROM (
        SELECT id::bigint, position, coalesce((SELECT a.job_id FROM sqlq_aliases a WHERE a.id = listed.id::bigint), id::bigint) AS job_id
        FROM json_array_elements_text(v_ids) WITH ORDINALITY listed (id, position) OFFSET 0) given
    LEFT JOIN LATERAL (
        SELECT task, 'finished' AS state, result, error, CASE task WHEN 'pysqlq.batch' THEN sqlq_batch_results(id) END AS batch
        FROM sqlq_finished_rows WHERE id = given.job_id
        UNION ALL SELECT task, state, NULL, error, NULL FROM sqlq_job_rows WHERE id = given.job_id
        UNION ALL SELECT NULL, state, result, error, batch FROM sqlq_verdicts WHERE job_id = given.id
        LIMIT 1) j ON true
    ORDER BY given.position;
END $$;
