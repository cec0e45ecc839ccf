-- sqlq_count_matching(action, selection, low_id, high_id): counts the jobs that sqlq_change_matching would reach now or, with a null
-- action, that sqlq_find_jobs would find. A call reads up to 10,000 jobs. Its one row has jobs, first_id, last_id, latest_at and
-- next_id. latest_at is the least "until" that would keep them all, and next_id is the next call's low_id, or null at the end.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_count_matching(action text, selection jsonb, low_id bigint, high_id bigint)
RETURNS TABLE (jobs integer, first_id bigint, last_id bigint, latest_at double precision, next_id bigint)
LANGUAGE plpgsql STABLE SET search_path FROM CURRENT
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_hashjoin = off SET enable_mergejoin = off
SET plan_cache_mode = force_generic_plan SET jit = off  -- sqlq_work_on says why.
AS $$
BEGIN
    RETURN QUERY
    SELECT cardinality(scan.job_ids), scan.job_ids[1], scan.job_ids[cardinality(scan.job_ids)],
           (SELECT date_part('epoch', max(coalesce(finished_at, created_at))) FROM sqlq_jobs WHERE id = ANY (scan.job_ids)), scan.next_id
    FROM sqlq_scan_jobs(action, selection, low_id, high_id, false) scan;
END $$;
