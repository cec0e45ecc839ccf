-- The view sqlq_totals: the running totals of outcomes, now.
-- The read statements of released drivers use this view, so it keeps its name and its columns.
-- Locks: none.
DROP VIEW IF EXISTS sqlq_totals;
CREATE VIEW sqlq_totals AS
SELECT (SELECT CAST(now AS INTEGER) FROM sqlq_clock) AS taken_at,
       sum(finished) AS finished, sum(retried) AS retried, sum(failed) AS failed
FROM (SELECT finished, retried, failed FROM sqlq_samples WHERE taken_at = 0
      UNION ALL SELECT finished, retried, failed FROM sqlq_processes WHERE kind = 'worker');
