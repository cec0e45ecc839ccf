-- sqlq_get_terms(job_id): the keys and the expiry of a job that has not finished, the last as seconds since 1970.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_get_terms(p_job_id bigint)
RETURNS TABLE (order_key text, keeps_turn boolean, debounce_key text, fair_key text, expires_at double precision)
LANGUAGE sql STABLE SET search_path FROM CURRENT AS $$
    SELECT order_key, keeps_turn, debounce_key, nullif(fair_key, ''),
           date_part('epoch', coalesce(expires_at, (SELECT l.expires_at FROM sqlq_long_jobs l WHERE l.job_id = p_job_id)))
    FROM sqlq_job_rows WHERE id = p_job_id
$$;
