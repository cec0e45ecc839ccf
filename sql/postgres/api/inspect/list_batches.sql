-- sqlq_list_batches(low_id, high_id, page_size): a page of the rows of sqlq_batches whose ids are in a range, ends included,
-- newest first, with times as seconds since 1970.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_list_batches(p_low_id bigint, p_high_id bigint, p_page_size integer)
RETURNS TABLE (
    id bigint, state text, total bigint, pending bigint, finished bigint, failed bigint, cancelled bigint, args text,
    created_at double precision, finished_at double precision)
LANGUAGE plpgsql STABLE SET search_path FROM CURRENT
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_hashjoin = off SET enable_mergejoin = off
SET plan_cache_mode = force_generic_plan SET jit = off  -- sqlq_work_on says why.
AS $$
#variable_conflict use_column
BEGIN
    RETURN QUERY
    SELECT id, state, total, pending, finished, failed, cancelled, args, date_part('epoch', created_at), date_part('epoch', finished_at)
    FROM sqlq_batches WHERE id BETWEEN p_low_id AND p_high_id ORDER BY id DESC LIMIT p_page_size;
END $$;
