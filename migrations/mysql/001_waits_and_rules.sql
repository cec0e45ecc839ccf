-- From version 1 of the schema to version 2: waiting jobs record the kind of their wait, each unique key whether its
-- last producer could see its job, rules belong to releases, and jobs can have parents, batches, turns, a debounce,
-- a fair key, an expiry, steps, signals and tokens.
-- Run times, deaths and the forms that the dashboard has acted on are stored too.
-- MySQL has no ADD COLUMN IF NOT EXISTS, so the statements are prepared.
-- Locks: each altered table for a moment. The index is built, and the rows are filled in, beside the running queue.
SET @sqlq_change = IF(
    EXISTS (SELECT 1 FROM information_schema.columns
            WHERE table_schema = DATABASE() AND table_name = 'sqlq_job_rows' AND column_name = 'wait_kind'),
    'DO 0', 'ALTER TABLE sqlq_job_rows ADD COLUMN wait_kind VARCHAR(20),
        ADD COLUMN suspect_group INT,
        ADD COLUMN key_rule VARBINARY(512),
        ADD COLUMN freed_key VARBINARY(512),
        ADD COLUMN rate_gate VARBINARY(520),
        ADD COLUMN rate_until DATETIME(6),
        ADD COLUMN batch_id BIGINT,
        ADD COLUMN awaited_parents INT,
        ADD COLUMN is_watched BOOLEAN NOT NULL DEFAULT FALSE,
        ADD COLUMN has_terms BOOLEAN NOT NULL DEFAULT FALSE,
        ADD COLUMN awaits_turn BOOLEAN NOT NULL DEFAULT FALSE,
        ADD COLUMN keeps_turn BOOLEAN NOT NULL DEFAULT FALSE,
        ADD COLUMN fair_key VARBINARY(512) NOT NULL DEFAULT '''',
        ADD COLUMN order_key VARBINARY(512),
        ADD COLUMN debounce_key VARBINARY(512),
        ADD COLUMN latest_id BIGINT,
        ADD COLUMN max_wait DOUBLE,
        ADD COLUMN expires_at DATETIME(6),
        ADD COLUMN is_long BOOLEAN NOT NULL DEFAULT FALSE,
        ADD COLUMN run_time DOUBLE,
        ADD COLUMN earlier_runs DOUBLE');
PREPARE sqlq_change FROM @sqlq_change;
EXECUTE sqlq_change;

-- The old routines need the old index, so this one has a new name, and that one goes once they have.
SET @sqlq_change = IF(
    EXISTS (SELECT 1 FROM information_schema.statistics
            WHERE table_schema = DATABASE() AND table_name = 'sqlq_job_rows' AND index_name = 'to_serve'),
    'DO 0', 'ALTER TABLE sqlq_job_rows ADD KEY to_serve (state, queue, priority, fair_key, id)');
PREPARE sqlq_change FROM @sqlq_change;
EXECUTE sqlq_change;

SET @sqlq_change = IF(
    EXISTS (SELECT 1 FROM information_schema.columns
            WHERE table_schema = DATABASE() AND table_name = 'sqlq_slots' AND column_name = 'places'),
    'DO 0', 'ALTER TABLE sqlq_slots ADD COLUMN places INT NOT NULL DEFAULT 1');
PREPARE sqlq_change FROM @sqlq_change;
EXECUTE sqlq_change;

SET @sqlq_change = IF(
    EXISTS (SELECT 1 FROM information_schema.columns
            WHERE table_schema = DATABASE() AND table_name = 'sqlq_unique_keys' AND column_name = 'owner_unseen'),
    'DO 0', 'ALTER TABLE sqlq_unique_keys ADD COLUMN owner_unseen BOOLEAN NOT NULL DEFAULT FALSE');
PREPARE sqlq_change FROM @sqlq_change;
EXECUTE sqlq_change;

SET @sqlq_change = IF(
    EXISTS (SELECT 1 FROM information_schema.columns
            WHERE table_schema = DATABASE() AND table_name = 'sqlq_schedules' AND column_name = 'next_at'),
    'DO 0', 'ALTER TABLE sqlq_schedules ADD COLUMN next_at BIGINT NOT NULL DEFAULT 0, ADD KEY to_tick (`stored`, next_at)');
PREPARE sqlq_change FROM @sqlq_change;
EXECUTE sqlq_change;

SET @sqlq_change = IF(
    EXISTS (SELECT 1 FROM information_schema.columns
            WHERE table_schema = DATABASE() AND table_name = 'sqlq_tasks' AND column_name = 'key_rule'),
    'DO 0', 'ALTER TABLE sqlq_tasks ADD COLUMN key_rule VARBINARY(512),
        ADD COLUMN unique_argument VARBINARY(255),
        ADD COLUMN unique_position INT,
        ADD COLUMN limit_group VARBINARY(255),
        ADD COLUMN limit_argument VARBINARY(255),
        ADD COLUMN limit_position INT,
        ADD COLUMN rate_group VARBINARY(255),
        ADD COLUMN rate_argument VARBINARY(255),
        ADD COLUMN rate_position INT,
        ADD COLUMN limit_discards BOOLEAN,
        ADD COLUMN terms BLOB,
        ADD COLUMN positions MEDIUMTEXT CHARSET utf8mb4');
PREPARE sqlq_change FROM @sqlq_change;
EXECUTE sqlq_change;

SET @sqlq_change = IF(
    EXISTS (SELECT 1 FROM information_schema.columns
            WHERE table_schema = DATABASE() AND table_name = 'sqlq_processes' AND column_name = 'fingerprint'),
    'DO 0', 'ALTER TABLE sqlq_processes ADD COLUMN fingerprint VARBINARY(255),
        ADD COLUMN suspects VARCHAR(40),
        ADD COLUMN fair_cursors MEDIUMTEXT,
        ADD COLUMN transactional MEDIUMTEXT');
PREPARE sqlq_change FROM @sqlq_change;
EXECUTE sqlq_change;
DEALLOCATE PREPARE sqlq_change;

CREATE TABLE IF NOT EXISTS sqlq_unknown_tasks (
    process_id BIGINT,
    task       VARBINARY(255),
    queue      VARBINARY(255) NOT NULL,
    priority   INT NOT NULL,
    PRIMARY KEY (process_id, task)
) ENGINE = InnoDB;
CREATE TABLE IF NOT EXISTS sqlq_declarations (
    subject       VARBINARY(10),
    name          VARBINARY(255),
    fingerprint   VARBINARY(255),
    release_order BIGINT NOT NULL,
    body          MEDIUMTEXT NOT NULL,
    app           BLOB,
    awaited_until DATETIME(6),
    in_force      BOOLEAN NOT NULL DEFAULT FALSE,
    PRIMARY KEY (subject, name, fingerprint)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARSET = utf8mb4 COLLATE = utf8mb4_bin;
CREATE TABLE IF NOT EXISTS sqlq_tallies (
    id           BIGINT AUTO_INCREMENT PRIMARY KEY,
    taken_at     BIGINT NOT NULL,
    jobs         INT NOT NULL,
    run_bucket   BIGINT NOT NULL,
    wait_bucket  BIGINT NOT NULL,
    run_seconds  DOUBLE NOT NULL,
    wait_seconds DOUBLE NOT NULL,
    task         VARBINARY(255) NOT NULL,
    outcome      VARCHAR(10) NOT NULL
) ENGINE = InnoDB CHARSET = utf8mb4 COLLATE = utf8mb4_bin;
CREATE TABLE IF NOT EXISTS sqlq_task_stats (
    grain     INT,
    period_at BIGINT,
    task      VARBINARY(255),
    measure   VARCHAR(10),
    bucket    BIGINT,
    jobs      BIGINT NOT NULL,
    seconds   DOUBLE NOT NULL,
    shortest  DOUBLE NOT NULL,
    longest   DOUBLE NOT NULL,
    PRIMARY KEY (grain, period_at, task, measure, bucket)
) ENGINE = InnoDB CHARSET = utf8mb4 COLLATE = utf8mb4_bin;
CREATE TABLE IF NOT EXISTS sqlq_deaths (
    id           BIGINT AUTO_INCREMENT PRIMARY KEY,
    process_id   BIGINT NOT NULL,
    heartbeat_at DATETIME(6) NOT NULL,
    noticed_at   DATETIME(6) NOT NULL,
    released     INT NOT NULL,
    pid          INT,
    kind         TEXT NOT NULL,
    hostname     TEXT
) ENGINE = InnoDB CHARSET = utf8mb4 COLLATE = utf8mb4_bin;
CREATE TABLE IF NOT EXISTS sqlq_forms (
    form_key VARBINARY(255),
    used_at  DATETIME(6) NOT NULL,
    uses     INT NOT NULL,
    reply    TEXT,
    PRIMARY KEY (form_key)
) ENGINE = InnoDB CHARSET = utf8mb4 COLLATE = utf8mb4_bin;
CREATE TABLE IF NOT EXISTS sqlq_edges (
    job_id    BIGINT,
    position  INT,
    parent_id BIGINT NOT NULL,
    run_when  VARCHAR(10) NOT NULL,
    PRIMARY KEY (job_id, position),
    KEY by_parent (parent_id, job_id)
) ENGINE = InnoDB CHARSET = utf8mb4 COLLATE = utf8mb4_bin;
CREATE TABLE IF NOT EXISTS sqlq_verdicts (
    job_id         BIGINT PRIMARY KEY,
    last_dependent BIGINT NOT NULL,
    state          VARCHAR(10) NOT NULL,
    result         MEDIUMTEXT,
    error          TEXT
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARSET = utf8mb4 COLLATE = utf8mb4_bin;
CREATE TABLE IF NOT EXISTS sqlq_members (
    batch_id BIGINT,
    job_id   BIGINT,
    PRIMARY KEY (batch_id, job_id)
) ENGINE = InnoDB;
CREATE TABLE IF NOT EXISTS sqlq_batch_counts (
    id        BIGINT PRIMARY KEY,
    total     BIGINT NOT NULL DEFAULT 0,
    finished  BIGINT NOT NULL DEFAULT 0,
    failed    BIGINT NOT NULL DEFAULT 0,
    cancelled BIGINT NOT NULL DEFAULT 0
) ENGINE = InnoDB;
CREATE TABLE IF NOT EXISTS sqlq_batch_locks (
    id       BIGINT PRIMARY KEY,
    outer_id BIGINT,
    is_open  BOOLEAN NOT NULL DEFAULT TRUE
) ENGINE = InnoDB;
CREATE TABLE IF NOT EXISTS sqlq_terms (
    job_id        BIGINT PRIMARY KEY,
    place         BIGINT NOT NULL,
    place_offset  INT NOT NULL DEFAULT 0,
    expires_at    DATETIME(6),
    order_key     VARBINARY(512),
    debounce_line VARBINARY(780),
    KEY in_order (order_key, place, place_offset),
    KEY to_merge (debounce_line),
    KEY to_expire (expires_at)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;
CREATE TABLE IF NOT EXISTS sqlq_aliases (
    id     BIGINT PRIMARY KEY,
    job_id BIGINT NOT NULL,
    KEY by_job (job_id)
) ENGINE = InnoDB;
CREATE TABLE IF NOT EXISTS sqlq_fairness (
    id      INT PRIMARY KEY CHECK (id = 1),
    is_used BOOLEAN NOT NULL DEFAULT FALSE,
    cursors MEDIUMTEXT
) ENGINE = InnoDB CHARSET = utf8mb4 COLLATE = utf8mb4_bin;
INSERT IGNORE INTO sqlq_fairness (id) VALUES (1);
CREATE TABLE IF NOT EXISTS sqlq_long_jobs (
    job_id         BIGINT PRIMARY KEY,
    steps          INT NOT NULL DEFAULT 0,
    step_bytes     BIGINT NOT NULL DEFAULT 0,
    expires_at     DATETIME(6),
    checkpoint_at  DATETIME(6),
    checkpoint_by  BIGINT,
    checkpoint_seq BIGINT,
    checkpoint     MEDIUMTEXT,
    outcome        MEDIUMTEXT
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARSET = utf8mb4 COLLATE = utf8mb4_bin;
CREATE TABLE IF NOT EXISTS sqlq_steps (
    job_id    BIGINT,
    name      VARBINARY(255),
    position  INT NOT NULL,
    kind      VARCHAR(10) NOT NULL,
    state     VARCHAR(10) NOT NULL,
    stored_at DATETIME(6) NOT NULL,
    due_at    DATETIME(6),
    value     MEDIUMTEXT,
    PRIMARY KEY (job_id, name)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARSET = utf8mb4 COLLATE = utf8mb4_bin;
CREATE TABLE IF NOT EXISTS sqlq_signals (
    id      BIGINT AUTO_INCREMENT PRIMARY KEY,
    job_id  BIGINT NOT NULL,
    name    VARBINARY(255) NOT NULL,
    sent_at DATETIME(6) NOT NULL,
    payload MEDIUMTEXT NOT NULL,
    KEY by_job (job_id, name)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARSET = utf8mb4 COLLATE = utf8mb4_bin;
CREATE TABLE IF NOT EXISTS sqlq_tokens (
    job_id       BIGINT PRIMARY KEY,
    process_id   BIGINT NOT NULL,
    is_completed BOOLEAN NOT NULL DEFAULT FALSE,
    result       MEDIUMTEXT
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARSET = utf8mb4 COLLATE = utf8mb4_bin;
CREATE TABLE IF NOT EXISTS sqlq_notes (
    id         BIGINT AUTO_INCREMENT PRIMARY KEY,
    kind       VARCHAR(10) NOT NULL,
    subject_id BIGINT NOT NULL DEFAULT 0,
    due_at     DATETIME(6) NOT NULL DEFAULT '1970-01-01',
    after_id   BIGINT NOT NULL DEFAULT 0,
    tries      INT NOT NULL DEFAULT 0,
    total      INT NOT NULL DEFAULT 0,
    finished   INT NOT NULL DEFAULT 0,
    failed     INT NOT NULL DEFAULT 0,
    cancelled  INT NOT NULL DEFAULT 0,
    line       VARBINARY(780),
    KEY to_follow (due_at),
    KEY by_subject (subject_id)
) ENGINE = InnoDB CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

-- statement: rows
DROP PROCEDURE IF EXISTS sqlq_fill_wait_kind;
CREATE PROCEDURE sqlq_fill_wait_kind()
SQL SECURITY INVOKER BEGIN
    DECLARE v_after_id BIGINT DEFAULT 0;
    DECLARE v_ids LONGTEXT CHARSET utf8mb4;
    SET SESSION group_concat_max_len = 1048576;
    WHILE v_after_id IS NOT NULL DO
        SELECT MAX(id), CONCAT('[', GROUP_CONCAT(IF(is_wrong, id, NULL)), ']') INTO v_after_id, v_ids FROM (
            SELECT id, (wait_kind IS NULL) <> (waits_on IS NULL) AS is_wrong FROM sqlq_job_rows FORCE INDEX (PRIMARY)
            WHERE id > v_after_id ORDER BY id LIMIT 5000) page;
        UPDATE JSON_TABLE(v_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given
        STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id
        SET j.wait_kind = IF(j.waits_on = 'empty worker', 'suspect', SUBSTRING_INDEX(j.waits_on, ':', 1));
    END WHILE;
END;
CALL sqlq_fill_wait_kind();
DROP PROCEDURE sqlq_fill_wait_kind;

-- statement: retired
DROP PROCEDURE IF EXISTS sqlq_acquire;
DROP PROCEDURE IF EXISTS sqlq_admit;
DROP PROCEDURE IF EXISTS sqlq_candidates;
DROP PROCEDURE IF EXISTS sqlq_claim;
DROP PROCEDURE IF EXISTS sqlq_claim_suspect;
DROP PROCEDURE IF EXISTS sqlq_finish;
DROP PROCEDURE IF EXISTS sqlq_lock_gate;
DROP PROCEDURE IF EXISTS sqlq_next_suspect;
DROP PROCEDURE IF EXISTS sqlq_park;
DROP PROCEDURE IF EXISTS sqlq_promote;
DROP PROCEDURE IF EXISTS sqlq_read_queue;
DROP PROCEDURE IF EXISTS sqlq_pass_turn;
DROP PROCEDURE IF EXISTS sqlq_release;
DROP PROCEDURE IF EXISTS sqlq_report;
DROP PROCEDURE IF EXISTS sqlq_settle;
DROP PROCEDURE IF EXISTS sqlq_start;
DROP PROCEDURE IF EXISTS sqlq_sweep;
DROP VIEW IF EXISTS sqlq_gates;
SET @sqlq_change = IF(
    EXISTS (SELECT 1 FROM information_schema.statistics
            WHERE table_schema = DATABASE() AND table_name = 'sqlq_job_rows' AND index_name = 'to_claim'),
    'ALTER TABLE sqlq_job_rows DROP KEY to_claim', 'DO 0');
PREPARE sqlq_change FROM @sqlq_change;
EXECUTE sqlq_change;
DEALLOCATE PREPARE sqlq_change;
DELETE FROM sqlq_ledger WHERE part LIKE '%.sql';
