-- From version 2 of the schema to version 3: the dialects' routines share one shape, outcomes are counted only in the
-- tallies, and a verdict says whether its job was skipped. Every table and column stays, since the driver of version 2 looks
-- for them as it starts.
-- Locks: the write lock.
ALTER TABLE sqlq_verdicts ADD COLUMN was_skipped INTEGER NOT NULL DEFAULT 0;

-- The driver of version 2 would read this row in place of "release", which is the only one that later drivers write.
DELETE FROM sqlq_ledger WHERE part = 'exact release';

-- Version 2 counts each outcome twice, in one commit, so the difference stays the same until the routines are replaced.
-- With it, sqlq_totals goes on from where the counters stood.
INSERT OR IGNORE INTO sqlq_samples (taken_at, finished, retried, failed)
SELECT -1, sum(finished), sum(retried), sum(failed) FROM (
    SELECT finished, retried, failed FROM sqlq_samples WHERE taken_at = 0
    UNION ALL SELECT finished, retried, failed FROM sqlq_processes WHERE kind = 'worker'
    UNION ALL
    SELECT CASE outcome WHEN 'finished' THEN -jobs ELSE 0 END, CASE outcome WHEN 'retried' THEN -jobs ELSE 0 END,
           CASE outcome WHEN 'failed' THEN -jobs ELSE 0 END
    FROM (SELECT measure AS outcome, jobs FROM sqlq_task_stats WHERE grain = 0 UNION ALL SELECT outcome, jobs FROM sqlq_tallies) tallied
) counted;

-- statement: retired
DROP VIEW IF EXISTS sqlq_apply_settlements;
DROP VIEW IF EXISTS sqlq_begin_terms;
DROP VIEW IF EXISTS sqlq_debounce_job;
DROP VIEW IF EXISTS sqlq_decide_settlements;
DROP VIEW IF EXISTS sqlq_end_batch;
DROP VIEW IF EXISTS sqlq_give_turn;
DROP VIEW IF EXISTS sqlq_insert_unless_added;
DROP VIEW IF EXISTS sqlq_leave_lines;
DROP VIEW IF EXISTS sqlq_merge_jobs;
DROP VIEW IF EXISTS sqlq_refusals;
DROP VIEW IF EXISTS sqlq_rejoin_line;
DROP VIEW IF EXISTS sqlq_release_limits;
DROP VIEW IF EXISTS sqlq_release_rates;
DROP VIEW IF EXISTS sqlq_review_batch;
DROP VIEW IF EXISTS sqlq_review_dependent;
DROP VIEW IF EXISTS sqlq_settle_long_jobs;
DROP VIEW IF EXISTS sqlq_take_step;
DROP VIEW IF EXISTS sqlq_tell_dependents;
DROP VIEW IF EXISTS sqlq_tick;
-- A view takes its triggers with it, and the ledger lists those too.
DELETE FROM sqlq_ledger WHERE part GLOB 'sqlq_*' AND part NOT IN (SELECT name FROM sqlite_schema);
