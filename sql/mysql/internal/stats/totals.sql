-- The view sqlq_totals: one row with the running totals of outcomes, now. They are the tasks' figures for all time, folded
-- or not, and what was counted before those figures began.
-- Locks: none. It is one statement, so a tally that is folded meanwhile is counted once.
CREATE OR REPLACE SQL SECURITY INVOKER VIEW sqlq_totals AS
SELECT TIMESTAMPDIFF(SECOND, '1970-01-01', UTC_TIMESTAMP(6)) AS taken_at,
       CAST(COALESCE(SUM(IF(outcome = 'finished', jobs, 0)), 0) AS SIGNED)
           + COALESCE((SELECT finished FROM sqlq_samples WHERE taken_at = -1), 0) AS finished,
       CAST(COALESCE(SUM(IF(outcome = 'retried', jobs, 0)), 0) AS SIGNED)
           + COALESCE((SELECT retried FROM sqlq_samples WHERE taken_at = -1), 0) AS retried,
       CAST(COALESCE(SUM(IF(outcome = 'failed', jobs, 0)), 0) AS SIGNED)
           + COALESCE((SELECT failed FROM sqlq_samples WHERE taken_at = -1), 0) AS failed
FROM (SELECT measure AS outcome, jobs FROM sqlq_task_stats WHERE grain = 0 AND measure <> 'wait'
      UNION ALL SELECT outcome, jobs FROM sqlq_tallies) counted;
