-- sqlq_list_members(batch_id, state, low_id, page_size): a page of a batch's kept members in id order, with the columns of
-- list_jobs. A null state matches all.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_list_members(p_batch_id bigint, p_state text, p_low_id bigint, p_page_size integer)
RETURNS TABLE (id bigint, task text, queue text, state text, priority integer, attempts integer, run_at double precision)
LANGUAGE plpgsql STABLE SET search_path FROM CURRENT
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_hashjoin = off SET enable_mergejoin = off
SET plan_cache_mode = force_generic_plan SET jit = off  -- sqlq_work_on says why.
AS $$
#variable_conflict use_column
BEGIN
    RETURN QUERY
    SELECT j.* FROM sqlq_members m, LATERAL (
        SELECT id, task, queue, state, priority, attempts, date_part('epoch', run_at) FROM sqlq_jobs WHERE id = m.job_id LIMIT 1) j
    WHERE m.batch_id = p_batch_id AND m.job_id >= p_low_id AND (p_state IS NULL OR j.state = p_state)
    ORDER BY m.job_id LIMIT p_page_size;
END $$;
