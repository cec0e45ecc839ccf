-- sqlq_list_samples(since): the running totals of outcomes, as noted in the last `since` seconds, and last as they are now.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_list_samples(since integer)
RETURNS TABLE (taken_at bigint, finished bigint, retried bigint, failed bigint, oldest_wait double precision)
LANGUAGE sql SET search_path FROM CURRENT AS $$
    (SELECT taken_at, finished, retried, failed, oldest_wait FROM sqlq_samples
     WHERE taken_at > greatest(date_part('epoch', sqlq_now()) - since, 0) ORDER BY taken_at)
    UNION ALL
    SELECT taken_at, finished, retried, failed, NULL FROM sqlq_totals()
$$;
