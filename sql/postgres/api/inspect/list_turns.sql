-- sqlq_list_turns(order_key): that key or, given null, up to 100 at which jobs wait or a failed job is first, the latter first.
-- Each row has the job whose turn it is, and the number of jobs behind it.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_list_turns(p_order_key text)
RETURNS TABLE (order_key text, job_id bigint, task text, queue text, state text, waiters bigint)
LANGUAGE plpgsql STABLE SET search_path FROM CURRENT SET plan_cache_mode = force_custom_plan SET jit = off AS $$
#variable_conflict use_column
BEGIN
    RETURN QUERY
    SELECT keys.order_key, j.id, j.task, j.queue, j.state, keys.waiters FROM (
        SELECT order_key, count(*) - 1 AS waiters, min(job_id) FILTER (WHERE place = 0) AS holder_id FROM sqlq_terms
        WHERE generation = ANY (sqlq_live_generations('terms')) AND order_key IS NOT NULL AND (p_order_key IS NULL OR order_key = p_order_key) GROUP BY order_key) keys
    JOIN sqlq_job_rows j ON j.id = keys.holder_id
    WHERE p_order_key IS NOT NULL OR keys.waiters > 0 OR j.state = 'failed'
    ORDER BY j.state <> 'failed', keys.waiters DESC, keys.order_key LIMIT 100;
END $$;
