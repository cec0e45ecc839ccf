-- From version 2 of the schema to version 3: the dialects' routines share one shape, outcomes are counted only in the
-- tallies, and a verdict says whether its job was skipped. Every table and column stays, since the driver of version 2 looks
-- for them as it starts.
-- Locks: sqlq_verdicts for a moment, one row of the ledger, and the new row.
SET @sqlq_change = IF(
    EXISTS (SELECT 1 FROM information_schema.columns
            WHERE table_schema = DATABASE() AND table_name = 'sqlq_verdicts' AND column_name = 'was_skipped'),
    'DO 0', 'ALTER TABLE sqlq_verdicts ADD COLUMN was_skipped BOOLEAN NOT NULL DEFAULT FALSE');
PREPARE sqlq_change FROM @sqlq_change;
EXECUTE sqlq_change;

-- The driver of version 2 would read this row in place of "release", which is the only one that later drivers write.
DELETE FROM sqlq_ledger WHERE part = 'exact release';

-- Version 2 counts each outcome twice, in one commit, so the difference stays the same until the routines are replaced.
-- With it, sqlq_totals goes on from where the counters stood.
-- INSERT ... SELECT would lock what it reads, and not read it all at one moment.
SELECT SUM(finished), SUM(retried), SUM(failed) INTO @sqlq_finished, @sqlq_retried, @sqlq_failed FROM (
    SELECT finished, retried, failed FROM sqlq_samples WHERE taken_at = 0
    UNION ALL SELECT finished, retried, failed FROM sqlq_processes WHERE kind = 'worker'
    UNION ALL
    SELECT CASE outcome WHEN 'finished' THEN -jobs ELSE 0 END, CASE outcome WHEN 'retried' THEN -jobs ELSE 0 END,
           CASE outcome WHEN 'failed' THEN -jobs ELSE 0 END
    FROM (SELECT measure AS outcome, jobs FROM sqlq_task_stats WHERE grain = 0 UNION ALL SELECT outcome, jobs FROM sqlq_tallies) tallied
) counted;
INSERT IGNORE INTO sqlq_samples (taken_at, finished, retried, failed) VALUES (-1, @sqlq_finished, @sqlq_retried, @sqlq_failed);

-- statement: retired
DROP PROCEDURE IF EXISTS sqlq_apply_settlements;
DROP PROCEDURE IF EXISTS sqlq_count_jobs;
DROP PROCEDURE IF EXISTS sqlq_decide_settlements;
DROP PROCEDURE IF EXISTS sqlq_enqueue_ticks;
DROP PROCEDURE IF EXISTS sqlq_lock_candidates;
DROP PROCEDURE IF EXISTS sqlq_read_matching;
DROP PROCEDURE IF EXISTS sqlq_release_jobs;
DROP PROCEDURE IF EXISTS sqlq_release_limits;
DROP PROCEDURE IF EXISTS sqlq_release_lone_jobs;
DROP PROCEDURE IF EXISTS sqlq_release_rates;
DROP PROCEDURE IF EXISTS sqlq_scan_jobs;
DROP PROCEDURE IF EXISTS sqlq_settle_long_jobs;
DROP PROCEDURE IF EXISTS sqlq_tick;
