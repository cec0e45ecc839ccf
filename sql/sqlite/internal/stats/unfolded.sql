-- The view sqlq_unfolded: each tally as a run time and as a wait, at each grain, with the columns of sqlq_task_stats.
-- Locks: none.
DROP VIEW IF EXISTS sqlq_unfolded;
CREATE VIEW sqlq_unfolded AS
SELECT t.id, g.grain, iif(g.grain = 0, 0, t.taken_at - t.taken_at % g.grain) AS period_at, t.task,
       iif(is_wait, 'wait', t.outcome) AS measure, iif(is_wait, t.wait_bucket, t.run_bucket) AS bucket, t.jobs,
       iif(is_wait, t.wait_seconds, t.run_seconds) AS seconds,
       iif(is_wait, t.wait_seconds, t.run_seconds) / t.jobs AS shortest, iif(is_wait, t.wait_seconds, t.run_seconds) / t.jobs AS longest
FROM sqlq_tallies t, sqlq_grains g, (SELECT 0 AS is_wait UNION ALL SELECT 1) measures;
