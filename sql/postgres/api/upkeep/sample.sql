-- sqlq_sample(oldest_wait): notes the running totals under this minute, once. It forgets the totals, deaths and
-- used forms that are over a day old.
-- Locks: the rows written, which only other dispatchers want.
CREATE OR REPLACE FUNCTION sqlq_sample(p_oldest_wait double precision) RETURNS void
LANGUAGE sql SET search_path FROM CURRENT AS $$
    INSERT INTO sqlq_samples (taken_at, finished, retried, failed, oldest_wait)
    SELECT taken_at / 60 * 60, finished, retried, failed, p_oldest_wait FROM sqlq_totals() ON CONFLICT DO NOTHING;
    DELETE FROM sqlq_samples WHERE taken_at BETWEEN 1 AND date_part('epoch', sqlq_now()) - 90000;
    DELETE FROM sqlq_deaths WHERE noticed_at < sqlq_now() - interval '24 hours';
    DELETE FROM sqlq_forms WHERE used_at < sqlq_now() - interval '24 hours';
$$;
