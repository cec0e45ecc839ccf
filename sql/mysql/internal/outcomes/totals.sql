-- The view sqlq_totals: the running totals of outcomes, now.
-- Locks: none. One statement, so a process that leaves meanwhile is counted once.
CREATE OR REPLACE SQL SECURITY INVOKER VIEW sqlq_totals AS
SELECT TIMESTAMPDIFF(SECOND, '1970-01-01', UTC_TIMESTAMP(6)) AS taken_at, CAST(SUM(finished) AS SIGNED) AS finished,
       CAST(SUM(retried) AS SIGNED) AS retried, CAST(SUM(failed) AS SIGNED) AS failed
FROM (SELECT finished, retried, failed FROM sqlq_samples WHERE taken_at = 0
      UNION ALL SELECT finished, retried, failed FROM sqlq_processes WHERE kind = 'worker') counters;
