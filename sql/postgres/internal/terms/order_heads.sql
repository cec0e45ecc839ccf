-- sqlq_order_heads(order_key): the first job of an order key in each generation. The first of those by place and place_offset
-- is first in the order. The planner inlines it.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_order_heads(p_order_key text)
RETURNS TABLE (address tid, job_id bigint, place bigint, place_offset integer) LANGUAGE sql STABLE AS $$
    SELECT head.* FROM unnest(sqlq_live_generations('terms')) live, LATERAL (
        SELECT t.ctid, t.job_id, t.place, t.place_offset FROM sqlq_terms t WHERE t.generation = live AND t.order_key = p_order_key
        ORDER BY t.place, t.place_offset LIMIT 1) head
$$;
