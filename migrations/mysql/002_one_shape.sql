-- From version 2 of the schema to version 3: the dialects' routines share one shape, outcomes are counted only in the
-- tallies, a verdict says whether its job was skipped, and fair keys take turns at gates. Neither a signal nor a resumed job
-- reads all that its job has stored, and jobs can have children, joins, stored errors and progress. Limits and rates can be overridden.
-- Every table and column stays, since the driver of version 2 looks for them as it starts.
-- Locks: each altered table for a moment, one row of the ledger, and the new row. Indexes are built beside the running queue.
SET @sqlq_change = IF(
    EXISTS (SELECT 1 FROM information_schema.columns
            WHERE table_schema = DATABASE() AND table_name = 'sqlq_verdicts' AND column_name = 'was_skipped'),
    'DO 0', 'ALTER TABLE sqlq_verdicts ADD COLUMN was_skipped BOOLEAN NOT NULL DEFAULT FALSE, ADD COLUMN batch MEDIUMTEXT');
PREPARE sqlq_change FROM @sqlq_change;
EXECUTE sqlq_change;
SET @sqlq_change = IF(
    EXISTS (SELECT 1 FROM information_schema.columns
            WHERE table_schema = DATABASE() AND table_name = 'sqlq_gate_locks' AND column_name = 'cursors'),
    'DO 0', 'ALTER TABLE sqlq_gate_locks ADD COLUMN cursors MEDIUMTEXT CHARSET utf8mb4 COLLATE utf8mb4_bin');
PREPARE sqlq_change FROM @sqlq_change;
EXECUTE sqlq_change;
SET @sqlq_change = IF(
    EXISTS (SELECT 1 FROM information_schema.columns
            WHERE table_schema = DATABASE() AND table_name = 'sqlq_signals' AND column_name = 'number'),
    'DO 0', 'ALTER TABLE sqlq_signals ADD COLUMN number INT, ADD KEY to_count (job_id, number)');
PREPARE sqlq_change FROM @sqlq_change;
EXECUTE sqlq_change;
SET @sqlq_change = IF(
    EXISTS (SELECT 1 FROM information_schema.statistics
            WHERE table_schema = DATABASE() AND table_name = 'sqlq_steps' AND index_name = 'in_order'),
    'DO 0', 'ALTER TABLE sqlq_steps ADD KEY in_order (job_id, position)');
PREPARE sqlq_change FROM @sqlq_change;
EXECUTE sqlq_change;
SET @sqlq_change = IF(
    EXISTS (SELECT 1 FROM information_schema.columns
            WHERE table_schema = DATABASE() AND table_name = 'sqlq_steps' AND column_name = 'kind' AND character_maximum_length = 20),
    'DO 0', 'ALTER TABLE sqlq_steps MODIFY kind VARCHAR(20) NOT NULL');
PREPARE sqlq_change FROM @sqlq_change;
EXECUTE sqlq_change;
SET @sqlq_change = IF(
    EXISTS (SELECT 1 FROM information_schema.columns
            WHERE table_schema = DATABASE() AND table_name = 'sqlq_long_jobs' AND column_name = 'progress'),
    'DO 0', 'ALTER TABLE sqlq_long_jobs ADD COLUMN earlier_steps INT, ADD COLUMN awaited_join VARBINARY(255), ADD COLUMN progress MEDIUMTEXT');
PREPARE sqlq_change FROM @sqlq_change;
EXECUTE sqlq_change;
SET @sqlq_change = IF(
    EXISTS (SELECT 1 FROM information_schema.columns
            WHERE table_schema = DATABASE() AND table_name = 'sqlq_processes' AND column_name = 'workflows'),
    'DO 0', 'ALTER TABLE sqlq_processes ADD COLUMN workflows BOOLEAN NOT NULL DEFAULT FALSE, ADD COLUMN jammed_at DATETIME(6),
             ADD COLUMN is_draining BOOLEAN NOT NULL DEFAULT FALSE');
PREPARE sqlq_change FROM @sqlq_change;
EXECUTE sqlq_change;
SET @sqlq_change = IF(
    EXISTS (SELECT 1 FROM information_schema.columns
            WHERE table_schema = DATABASE() AND table_name = 'sqlq_job_rows' AND column_name = 'needs_workflows'),
    'DO 0', 'ALTER TABLE sqlq_job_rows ADD COLUMN needs_workflows BOOLEAN NOT NULL DEFAULT FALSE,
             ADD COLUMN was_held BOOLEAN NOT NULL DEFAULT FALSE, ADD COLUMN cancelled_by VARCHAR(255)');
PREPARE sqlq_change FROM @sqlq_change;
EXECUTE sqlq_change;
-- The routines name this index, so one statement replaces it. Until they are replaced too, the old ones sort a gate's waiters.
SET @sqlq_change = IF(
    EXISTS (SELECT 1 FROM information_schema.statistics
            WHERE table_schema = DATABASE() AND table_name = 'sqlq_job_rows' AND index_name = 'to_promote' AND column_name = 'fair_key'),
    'DO 0', 'ALTER TABLE sqlq_job_rows DROP KEY to_promote, ADD KEY to_promote (waits_on, queue, priority, fair_key, id)');
PREPARE sqlq_change FROM @sqlq_change;
EXECUTE sqlq_change;
CREATE TABLE IF NOT EXISTS sqlq_changes (
    id         BIGINT AUTO_INCREMENT PRIMARY KEY,
    changed_at DATETIME(6) NOT NULL,
    jobs       BIGINT,
    who        VARCHAR(255) NOT NULL,
    source     VARCHAR(255) NOT NULL,
    what       TEXT NOT NULL
) ENGINE = InnoDB CHARSET = utf8mb4 COLLATE = utf8mb4_bin;
CREATE TABLE IF NOT EXISTS sqlq_joins (
    job_id    BIGINT,
    joined_id BIGINT,
    is_child  BOOLEAN,
    PRIMARY KEY (job_id, joined_id, is_child),
    KEY by_joined (joined_id)
) ENGINE = InnoDB;
CREATE TABLE IF NOT EXISTS sqlq_writer (
    id         INT PRIMARY KEY CHECK (id = 1),
    node       VARBINARY(300) NOT NULL,
    renewed_at DATETIME(6) NOT NULL
) ENGINE = InnoDB;

SET @sqlq_change = IF(
    EXISTS (SELECT 1 FROM information_schema.columns
            WHERE table_schema = DATABASE() AND table_name = 'sqlq_tasks' AND column_name = 'current_name'),
    'DO 0', 'ALTER TABLE sqlq_tasks ADD COLUMN current_name VARBINARY(255), ADD COLUMN is_stopped BOOLEAN NOT NULL DEFAULT FALSE,
             ADD COLUMN is_overridden BOOLEAN NOT NULL DEFAULT FALSE, ADD COLUMN declared_limit_to INT,
             ADD COLUMN declared_rate_to INT, ADD COLUMN declared_rate_per DOUBLE');
PREPARE sqlq_change FROM @sqlq_change;
EXECUTE sqlq_change;
CREATE TABLE IF NOT EXISTS sqlq_overrides (
    id           BIGINT AUTO_INCREMENT PRIMARY KEY,
    set_at       DATETIME(6) NOT NULL,
    ends_at      DATETIME(6),
    due_at       DATETIME(6) DEFAULT '1970-01-01',
    per          DOUBLE,
    capacity     INT,
    layer        INT NOT NULL,
    looks        INT NOT NULL DEFAULT 0,
    kind         VARCHAR(8) CHARSET ascii NOT NULL,
    name         VARBINARY(512) NOT NULL,
    override_key VARBINARY(512),
    subject      VARBINARY(780) NOT NULL,
    gate         VARBINARY(520) NOT NULL,
    KEY by_gate (gate),
    KEY by_subject (subject),
    KEY to_apply (due_at)
) ENGINE = InnoDB;
CREATE TABLE IF NOT EXISTS sqlq_capacities (
    gate     VARBINARY(520) PRIMARY KEY,
    capacity INT NOT NULL,
    per      DOUBLE
) ENGINE = InnoDB;

-- The driver of version 2 would read this row in place of "release", which is the only one that later drivers write.
DELETE FROM sqlq_ledger WHERE part = 'exact release';
-- Jobs that had been cancelled or had failed were kept for ever, so their time to be cleared counts from now.
INSERT IGNORE INTO sqlq_ledger (part, version) VALUES ('upgraded at', UNIX_TIMESTAMP());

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

-- statement: rows
-- Version 2 let two jobs of one debounce key run in any order, so each such key gets a note.
-- It also left a job that was retried by hand out of its key's line.
-- The ids are read apart from the writes, which would otherwise wait for open producers.
CALL sqlq_allow_long_lists();
SELECT CONCAT('[', GROUP_CONCAT(j.id), ']') INTO @sqlq_ids
FROM sqlq_terms t STRAIGHT_JOIN sqlq_job_rows j ON j.id = t.job_id WHERE t.debounce_line IS NULL AND j.debounce_key IS NOT NULL;
UPDATE JSON_TABLE(@sqlq_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given STRAIGHT_JOIN sqlq_job_rows j ON j.id = given.id
STRAIGHT_JOIN sqlq_terms t ON t.job_id = j.id SET t.debounce_line = CONCAT(LENGTH(j.task), ':', j.task, j.debounce_key);
SELECT CONCAT('[', GROUP_CONCAT(id), ']') INTO @sqlq_ids
FROM (SELECT MAX(job_id) AS id FROM sqlq_terms WHERE debounce_line IS NOT NULL GROUP BY debounce_line HAVING COUNT(*) > 1) pairs;
CALL sqlq_note_debounced(@sqlq_ids);

-- statement: retired
DROP PROCEDURE IF EXISTS sqlq_apply_settlements;
DROP PROCEDURE IF EXISTS sqlq_change_given;
DROP PROCEDURE IF EXISTS sqlq_count_jobs;
DROP PROCEDURE IF EXISTS sqlq_decide_settlements;
DROP PROCEDURE IF EXISTS sqlq_enqueue_ticks;
DROP PROCEDURE IF EXISTS sqlq_lock_candidates;
DROP PROCEDURE IF EXISTS sqlq_read_matching;
DROP PROCEDURE IF EXISTS sqlq_release_jobs;
DROP PROCEDURE IF EXISTS sqlq_release_limits;
DROP PROCEDURE IF EXISTS sqlq_release_lone_jobs;
DROP PROCEDURE IF EXISTS sqlq_release_rates;
DROP PROCEDURE IF EXISTS sqlq_save_step;
DROP PROCEDURE IF EXISTS sqlq_scan_jobs;
DROP PROCEDURE IF EXISTS sqlq_settle_long_jobs;
DROP PROCEDURE IF EXISTS sqlq_tick;
