-- sqlq_resolve_ids(job_ids): the jobs that a caller's ids stand for. An alias stands for the job that it was merged into, and
-- a debounced job that has not started also for those that it is still to be merged with. An id whose job is
-- not committed stands for nothing, or a change could wait for its producer, or find the job only halfway through.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_resolve_ids(p_job_ids bigint[]) RETURNS bigint[]
LANGUAGE plpgsql STABLE
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_hashjoin = off SET enable_mergejoin = off
SET plan_cache_mode = force_generic_plan SET jit = off  -- sqlq_work_on says why.
AS $$
BEGIN
    p_job_ids := ARRAY(SELECT coalesce((SELECT job_id FROM sqlq_aliases WHERE id = given), given) FROM unnest(p_job_ids) given);
    p_job_ids := ARRAY(
        SELECT id FROM sqlq_job_rows WHERE id = ANY (p_job_ids) UNION ALL SELECT id FROM sqlq_finished_rows WHERE id = ANY (p_job_ids));
    RETURN p_job_ids || ARRAY(
        SELECT other.job_id FROM (
            SELECT DISTINCT debounce_line FROM sqlq_terms t WHERE job_id = ANY (p_job_ids) AND num_nulls(debounce_line) = 0
              AND (SELECT coalesce(started_at, finished_at) IS NULL FROM sqlq_job_rows WHERE id = t.job_id)
              AND sqlq_awaits_merge(debounce_line)) lines,
            LATERAL (SELECT job_id FROM sqlq_terms WHERE generation = ANY (sqlq_live_generations('terms')) AND debounce_line = lines.debounce_line OFFSET 0) other
        WHERE (SELECT coalesce(started_at, finished_at) IS NULL FROM sqlq_job_rows WHERE id = other.job_id));
END $$;
