-- From version 2 of the schema to version 3: the dialects' routines share one shape, outcomes are counted only in the
-- tallies, a verdict says whether its job was skipped, and fair keys take turns at gates. Neither a signal nor a resumed job
-- reads all that its job has stored, and jobs can have children, joins, stored errors and progress. Limits and rates can be overridden.
-- Every table and column stays, since the driver of version 2 looks for them as it starts.
-- Locks: the write lock.
ALTER TABLE sqlq_verdicts ADD COLUMN was_skipped INTEGER NOT NULL DEFAULT 0;
ALTER TABLE sqlq_verdicts ADD COLUMN batch TEXT;
ALTER TABLE sqlq_fairness ADD COLUMN gate_cursors TEXT;
ALTER TABLE sqlq_scratch ADD COLUMN oldest TEXT;
ALTER TABLE sqlq_signals ADD COLUMN number INTEGER;
CREATE INDEX sqlq_signals_to_count ON sqlq_signals (job_id, number);
CREATE INDEX sqlq_steps_in_order ON sqlq_steps (job_id, position);
DROP INDEX IF EXISTS sqlq_jobs_to_promote;
CREATE INDEX sqlq_jobs_to_promote ON sqlq_job_rows (waits_on, queue, priority, fair_key) WHERE waits_on IS NOT NULL;

-- A debounced job that has run is now merged too, so its id may come to stand for another.
ALTER TABLE sqlq_job_rows ADD COLUMN latest_id INTEGER;
ALTER TABLE sqlq_job_rows ADD COLUMN max_wait REAL;
DROP INDEX IF EXISTS sqlq_jobs_to_merge;
CREATE INDEX sqlq_jobs_to_merge ON sqlq_job_rows (task, debounce_key) WHERE debounce_key IS NOT NULL AND finished_at IS NULL;
CREATE TABLE sqlq_aliases (
    id     INTEGER PRIMARY KEY,
    job_id INTEGER NOT NULL
);
CREATE INDEX sqlq_aliases_by_job ON sqlq_aliases (job_id);

ALTER TABLE sqlq_job_rows ADD COLUMN needs_workflows INTEGER NOT NULL DEFAULT 0;
ALTER TABLE sqlq_job_rows ADD COLUMN was_held INTEGER NOT NULL DEFAULT 0;
ALTER TABLE sqlq_job_rows ADD COLUMN cancelled_by TEXT;
ALTER TABLE sqlq_processes ADD COLUMN workflows INTEGER NOT NULL DEFAULT 0;
ALTER TABLE sqlq_processes ADD COLUMN jammed_at REAL;
ALTER TABLE sqlq_processes ADD COLUMN is_draining INTEGER NOT NULL DEFAULT 0;
ALTER TABLE sqlq_long_jobs ADD COLUMN earlier_steps INTEGER;
ALTER TABLE sqlq_long_jobs ADD COLUMN awaited_join TEXT;
ALTER TABLE sqlq_long_jobs ADD COLUMN progress TEXT;
CREATE TABLE sqlq_changes (
    id         INTEGER PRIMARY KEY,
    changed_at REAL NOT NULL,
    jobs       INTEGER,
    who        TEXT NOT NULL,
    source     TEXT NOT NULL,
    what       TEXT NOT NULL
);
CREATE TABLE sqlq_joins (
    job_id    INTEGER,
    joined_id INTEGER,
    is_child  INTEGER NOT NULL,
    PRIMARY KEY (job_id, joined_id)
) WITHOUT ROWID;
CREATE INDEX sqlq_joins_by_joined ON sqlq_joins (joined_id);

ALTER TABLE sqlq_tasks ADD COLUMN current_name TEXT;
ALTER TABLE sqlq_tasks ADD COLUMN is_stopped INTEGER NOT NULL DEFAULT 0;
ALTER TABLE sqlq_tasks ADD COLUMN is_overridden INTEGER NOT NULL DEFAULT 0;
ALTER TABLE sqlq_tasks ADD COLUMN declared_limit_to INTEGER;
ALTER TABLE sqlq_tasks ADD COLUMN declared_rate_to INTEGER;
ALTER TABLE sqlq_tasks ADD COLUMN declared_rate_per REAL;
CREATE TABLE sqlq_overrides (
    id           INTEGER PRIMARY KEY,
    set_at       REAL NOT NULL,
    ends_at      REAL,
    due_at       REAL DEFAULT 0,
    per          REAL,
    capacity     INTEGER,
    layer        INTEGER NOT NULL,
    kind         TEXT NOT NULL,
    name         TEXT NOT NULL,
    override_key TEXT,
    subject      TEXT NOT NULL,
    gate         TEXT NOT NULL
);
CREATE INDEX sqlq_overrides_by_gate ON sqlq_overrides (gate);
CREATE INDEX sqlq_overrides_by_subject ON sqlq_overrides (subject);
CREATE INDEX sqlq_overrides_to_apply ON sqlq_overrides (due_at) WHERE due_at IS NOT NULL;
CREATE TABLE sqlq_capacities (
    gate     TEXT PRIMARY KEY,
    capacity INTEGER NOT NULL,
    per      REAL
) WITHOUT ROWID;

-- The driver of version 2 would read this row in place of "release", which is the only one that later drivers write.
DELETE FROM sqlq_ledger WHERE part = 'exact release';
-- Jobs that had been cancelled or had failed were kept for ever, so their time to be cleared counts from now.
INSERT OR IGNORE INTO sqlq_ledger (part, version) VALUES ('upgraded at', strftime('%s', 'now'));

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

-- statement: rows
-- Version 2 let two jobs of one debounce key run in any order, so each such key gets a note.
INSERT INTO sqlq_notes (kind, subject_id)
SELECT 'debounce', max(id) FROM sqlq_debounced_jobs GROUP BY task, debounce_key HAVING count(*) > 1;

-- statement: retired
DROP VIEW IF EXISTS sqlq_apply_settlements;
DROP VIEW IF EXISTS sqlq_begin_terms;
DROP VIEW IF EXISTS sqlq_debounce_job;
DROP VIEW IF EXISTS sqlq_decide_settlements;
DROP VIEW IF EXISTS sqlq_end_batch;
DROP VIEW IF EXISTS sqlq_end_receive;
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
DROP VIEW IF EXISTS sqlq_review_within_allowance;
DROP VIEW IF EXISTS sqlq_save_step;
DROP VIEW IF EXISTS sqlq_settle_long_jobs;
DROP VIEW IF EXISTS sqlq_take_step;
DROP VIEW IF EXISTS sqlq_tell_dependents;
DROP VIEW IF EXISTS sqlq_tick;
-- A view takes its triggers with it, and the ledger lists those too.
DELETE FROM sqlq_ledger WHERE part GLOB 'sqlq_*' AND part NOT IN (SELECT name FROM sqlite_schema);
