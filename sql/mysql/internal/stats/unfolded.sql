-- The view sqlq_unfolded: each tally as a run time and as a wait, at each grain, with the columns of sqlq_task_stats.
-- Locks: none.
CREATE OR REPLACE ALGORITHM = MERGE SQL SECURITY INVOKER VIEW sqlq_unfolded AS
SELECT t.id, g.grain, IF(g.grain = 0, 0, t.taken_at - t.taken_at % g.grain) AS period_at, t.task,
       IF(is_wait, 'wait', t.outcome) AS measure, IF(is_wait, t.wait_bucket, t.run_bucket) AS bucket, t.jobs,
       IF(is_wait, t.wait_seconds, t.run_seconds) AS seconds,
       IF(is_wait, t.wait_seconds, t.run_seconds) / t.jobs AS shortest, IF(is_wait, t.wait_seconds, t.run_seconds) / t.jobs AS longest
FROM sqlq_tallies t, sqlq_grains g, (SELECT 0 AS is_wait UNION ALL SELECT 1) measures;
