-- The view sqlq_unfolded: each tally as a run time and as a wait, at each grain, with the columns of sqlq_task_stats.
-- Locks: none.
CREATE OR REPLACE VIEW sqlq_unfolded AS
SELECT t.id, g.grain, coalesce(t.taken_at / nullif(g.grain, 0) * g.grain, 0) AS period_at, t.task, m.measure, m.bucket,
       t.jobs::bigint AS jobs, m.seconds, m.seconds / t.jobs AS shortest, m.seconds / t.jobs AS longest, t.generation, t.ctid AS address
FROM sqlq_tallies t, sqlq_grains g,
     LATERAL (VALUES (t.outcome, t.run_bucket, t.run_seconds), ('wait', t.wait_bucket, t.wait_seconds)) m (measure, bucket, seconds);
