-- sqlq_count_matching(action, selection, low_id, high_id): the jobs that sqlq_change_matching would reach now or, with a null
-- action, that sqlq_find_jobs would find. A call reads up to 10,000 jobs. Its one row has jobs, their number; job_ids, a JSON array
-- in no order; and next_id, which is the next call's low_id, or null at the end.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_count_matching(action text, selection jsonb, low_id bigint, high_id bigint)
RETURNS TABLE (jobs integer, job_ids text, next_id bigint)
LANGUAGE plpgsql STABLE SET search_path FROM CURRENT
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_hashjoin = off SET enable_mergejoin = off
SET plan_cache_mode = force_generic_plan SET jit = off  -- sqlq_work_on says why.
AS $$
BEGIN
    RETURN QUERY
    SELECT cardinality(scan.job_ids), to_json(scan.job_ids)::text, scan.next_id
    FROM sqlq_scans(action, selection, low_id, high_id, false) scan;
END $$;
