-- The view sqlq_totals: one row with the running totals of outcomes, now. They are the tasks' figures for all time, folded
-- or not, and what was counted before those figures began.
-- Locks: none. It is one statement, so a tally that is folded meanwhile is counted once.
DROP VIEW IF EXISTS sqlq_totals;
CREATE VIEW sqlq_totals AS
SELECT (SELECT CAST(now AS INTEGER) FROM sqlq_clock) AS taken_at,
       coalesce(sum(jobs) FILTER (WHERE outcome = 'finished'), 0)
           + coalesce((SELECT finished FROM sqlq_samples WHERE taken_at = -1), 0) AS finished,
       coalesce(sum(jobs) FILTER (WHERE outcome = 'retried'), 0)
           + coalesce((SELECT retried FROM sqlq_samples WHERE taken_at = -1), 0) AS retried,
       coalesce(sum(jobs) FILTER (WHERE outcome = 'failed'), 0)
           + coalesce((SELECT failed FROM sqlq_samples WHERE taken_at = -1), 0) AS failed
FROM (SELECT measure AS outcome, jobs FROM sqlq_task_stats WHERE grain = 0 AND measure <> 'wait'
      UNION ALL SELECT outcome, jobs FROM sqlq_tallies) counted;
