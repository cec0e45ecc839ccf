-- sqlq_list_jobs(state, queue, task, low_id, high_id, newest_first, page_size): a page of the jobs whose ids are in
-- a range, ends included, in id order. A null filter matches all.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_list_jobs(
    p_state text, p_queue text, p_task text, p_low_id bigint, p_high_id bigint, p_newest_first boolean, p_page_size integer)
RETURNS TABLE (id bigint, task text, queue text, state text, priority integer, attempts integer, run_at double precision)
LANGUAGE plpgsql STABLE SET search_path FROM CURRENT SET jit = off AS $$
BEGIN
    RETURN QUERY EXECUTE format($query$
        SELECT id, task, queue, state, priority, attempts, date_part('epoch', run_at) FROM (
            (SELECT id, task, queue, state, priority, attempts, run_at FROM sqlq_job_rows
             WHERE id BETWEEN $4 AND $5 AND ($1 IS NULL OR (state = $1 AND $1 <> 'finished'))
               AND ($1 IS DISTINCT FROM 'blocked' OR waits_on IS NOT NULL)  -- This lets the index of waiters find them.
               AND ($2 IS NULL OR queue = $2) AND ($3 IS NULL OR task = $3) ORDER BY id %1$s LIMIT $6)
            UNION ALL
            (SELECT id, task, queue, 'finished', priority, attempts, run_at FROM sqlq_finished_rows
             WHERE id BETWEEN $4 AND $5 AND ($1 IS NULL OR $1 = 'finished')
               AND ($2 IS NULL OR queue = $2) AND ($3 IS NULL OR task = $3) ORDER BY id %1$s LIMIT $6)) jobs
        ORDER BY id %1$s LIMIT $6 $query$, CASE WHEN p_newest_first THEN 'DESC' ELSE 'ASC' END)
    USING p_state, p_queue, p_task, p_low_id, p_high_id, p_page_size;
END $$;
