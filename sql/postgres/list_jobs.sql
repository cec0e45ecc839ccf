-- sqlq_list_jobs(state, queue, task, after_id, page_size): a page of jobs in id order. A null filter matches all.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_list_jobs(p_state text, p_queue text, p_task text, p_after_id bigint, p_page_size integer)
RETURNS TABLE (id bigint, task text, queue text, state text, priority integer, attempts integer, run_at double precision)
LANGUAGE plpgsql STABLE SET search_path FROM CURRENT SET plan_cache_mode = force_custom_plan AS $$
BEGIN
    RETURN QUERY
    SELECT j.id, j.task, j.queue, j.state, j.priority, j.attempts, date_part('epoch', j.run_at)
    FROM sqlq_jobs j
    WHERE j.id > p_after_id AND (p_state IS NULL OR j.state = p_state)
      AND (p_queue IS NULL OR j.queue = p_queue) AND (p_task IS NULL OR j.task = p_task)
    ORDER BY j.id LIMIT p_page_size;
END $$;
