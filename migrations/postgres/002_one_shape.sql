-- From version 2 of the schema to version 3: the dialects' routines share one shape, outcomes are counted only in the
-- tallies, and a verdict says whether its job was skipped. Every table and column stays, since the driver of version 2 looks
-- for them as it starts.
-- Locks: sqlq_verdicts for a moment, one row of the ledger, and the new row.
ALTER TABLE sqlq_verdicts ADD COLUMN IF NOT EXISTS was_skipped boolean NOT NULL DEFAULT false;

-- The driver of version 2 would read this row in place of "release", which is the only one that later drivers write.
DELETE FROM sqlq_ledger WHERE part = 'exact release';

-- Version 2 counts each outcome twice, in one commit, so the difference stays the same until the routines are replaced.
-- With it, sqlq_totals goes on from where the counters stood.
INSERT INTO sqlq_samples (taken_at, finished, retried, failed)
SELECT -1, sum(finished), sum(retried), sum(failed) FROM (
    SELECT finished, retried, failed FROM sqlq_samples WHERE taken_at = 0
    UNION ALL SELECT finished, retried, failed FROM sqlq_processes WHERE kind = 'worker'
    UNION ALL
    SELECT CASE outcome WHEN 'finished' THEN -jobs ELSE 0 END, CASE outcome WHEN 'retried' THEN -jobs ELSE 0 END,
           CASE outcome WHEN 'failed' THEN -jobs ELSE 0 END
    FROM (SELECT measure AS outcome, jobs FROM sqlq_task_stats WHERE grain = 0 UNION ALL SELECT outcome, jobs FROM sqlq_tallies) tallied
) counted HAVING count(*) > 0
ON CONFLICT DO NOTHING;

-- statement: retired
DROP FUNCTION IF EXISTS sqlq_apply_settlements;
DROP FUNCTION IF EXISTS sqlq_in_given_order;
DROP FUNCTION IF EXISTS sqlq_lock_candidates;
DROP FUNCTION IF EXISTS sqlq_parent_state;
DROP FUNCTION IF EXISTS sqlq_release_jobs;
DROP FUNCTION IF EXISTS sqlq_release_limits;
DROP FUNCTION IF EXISTS sqlq_release_lone_jobs;
DROP FUNCTION IF EXISTS sqlq_release_rates;
DROP FUNCTION IF EXISTS sqlq_scan_jobs;
DROP FUNCTION IF EXISTS sqlq_settle_long_jobs;
DROP FUNCTION IF EXISTS sqlq_summarize;
DROP FUNCTION IF EXISTS sqlq_tick;
