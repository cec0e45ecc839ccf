-- list_samples(since): the running totals of outcomes, as noted in the last `since` seconds, and last as they are now.
-- Locks: none.

-- statement: read
SELECT taken_at, finished, retried, failed, oldest_wait FROM sqlq_samples WHERE taken_at > max((SELECT now FROM sqlq_clock) - :since, 0)
UNION ALL SELECT taken_at, finished, retried, failed, NULL FROM sqlq_totals;
