-- sqlq_list_samples(since): the running totals of outcomes, as noted in the last `since` seconds, and last as they are now.
-- Locks: none. One statement, so a process that leaves meanwhile is counted once.
CREATE OR REPLACE FUNCTION sqlq_list_samples(since integer)
RETURNS TABLE (taken_at bigint, finished bigint, retried bigint, failed bigint, oldest_wait double precision)
LANGUAGE sql SET search_path FROM CURRENT AS $$
    (SELECT taken_at, finished, retried, failed, oldest_wait FROM sqlq_samples
     WHERE taken_at > date_part('epoch', sqlq_now()) - since ORDER BY taken_at)
    UNION ALL
    SELECT floor(date_part('epoch', sqlq_now()))::bigint, sum(finished)::bigint, sum(retried)::bigint, sum(failed)::bigint, NULL
    FROM (SELECT finished, retried, failed FROM sqlq_samples WHERE taken_at = 0
          UNION ALL SELECT finished, retried, failed FROM sqlq_processes WHERE kind = 'worker') counters
$$;
