-- sqlq_sample(oldest_wait): notes the running totals under this minute, once, and forgets notes over a day old.
-- Locks: the rows written, which only other dispatchers want.
CREATE OR REPLACE FUNCTION sqlq_sample(p_oldest_wait double precision) RETURNS void
LANGUAGE sql SET search_path FROM CURRENT AS $$
    INSERT INTO sqlq_samples (taken_at, finished, retried, failed, oldest_wait)
    SELECT taken_at / 60 * 60, finished, retried, failed, p_oldest_wait FROM sqlq_list_samples(-60) ON CONFLICT DO NOTHING;
    DELETE FROM sqlq_samples WHERE taken_at BETWEEN 1 AND date_part('epoch', sqlq_now()) - 90000;
$$;
