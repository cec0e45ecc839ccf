-- From version 1 of the schema to version 2: waiting jobs record the kind of their wait, rules belong to releases, and jobs
-- can have parents, batches, turns, a debounce, a fair key, an expiry, steps, signals and tokens.
-- Run times, deaths and the forms that the dashboard has acted on are stored too.
-- Locks: the write lock.
ALTER TABLE sqlq_job_rows ADD COLUMN wait_kind TEXT;
ALTER TABLE sqlq_job_rows ADD COLUMN suspect_group INTEGER;
ALTER TABLE sqlq_job_rows ADD COLUMN key_rule TEXT;
ALTER TABLE sqlq_job_rows ADD COLUMN freed_key TEXT;
ALTER TABLE sqlq_job_rows ADD COLUMN rate_gate TEXT;
ALTER TABLE sqlq_job_rows ADD COLUMN rate_until REAL;
ALTER TABLE sqlq_job_rows ADD COLUMN batch_id INTEGER;
ALTER TABLE sqlq_job_rows ADD COLUMN awaited_parents INTEGER;
ALTER TABLE sqlq_job_rows ADD COLUMN is_watched INTEGER NOT NULL DEFAULT 0;
ALTER TABLE sqlq_job_rows ADD COLUMN keeps_turn INTEGER NOT NULL DEFAULT 0;
ALTER TABLE sqlq_job_rows ADD COLUMN fair_key TEXT NOT NULL DEFAULT '';
ALTER TABLE sqlq_job_rows ADD COLUMN order_key TEXT;
ALTER TABLE sqlq_job_rows ADD COLUMN place INTEGER;
ALTER TABLE sqlq_job_rows ADD COLUMN place_offset INTEGER;
ALTER TABLE sqlq_job_rows ADD COLUMN debounce_key TEXT;
ALTER TABLE sqlq_job_rows ADD COLUMN expires_at REAL;
ALTER TABLE sqlq_job_rows ADD COLUMN is_long INTEGER NOT NULL DEFAULT 0;
ALTER TABLE sqlq_job_rows ADD COLUMN run_micros INTEGER;
ALTER TABLE sqlq_job_rows ADD COLUMN earlier_runs REAL;
DROP INDEX IF EXISTS sqlq_jobs_to_claim;
CREATE INDEX sqlq_jobs_to_claim ON sqlq_job_rows (queue, priority, fair_key) WHERE state = 'ready';
CREATE INDEX sqlq_jobs_in_order ON sqlq_job_rows (order_key, place, place_offset) WHERE place IS NOT NULL;
CREATE INDEX sqlq_jobs_to_merge ON sqlq_job_rows (task, debounce_key) WHERE debounce_key IS NOT NULL AND started_at IS NULL AND finished_at IS NULL;
CREATE INDEX sqlq_jobs_to_expire ON sqlq_job_rows (expires_at)
WHERE expires_at IS NOT NULL AND process_id IS NULL AND (finished_at IS NULL OR place IS NOT NULL);
ALTER TABLE sqlq_slots ADD COLUMN places INTEGER NOT NULL DEFAULT 1;
ALTER TABLE sqlq_processes ADD COLUMN fingerprint TEXT;
ALTER TABLE sqlq_processes ADD COLUMN suspects TEXT;
ALTER TABLE sqlq_processes ADD COLUMN fair_cursors TEXT;
ALTER TABLE sqlq_processes ADD COLUMN transactional TEXT;
ALTER TABLE sqlq_schedules ADD COLUMN next_at INTEGER NOT NULL DEFAULT 0;
CREATE INDEX sqlq_schedules_to_tick ON sqlq_schedules (next_at) WHERE stored;
ALTER TABLE sqlq_tasks ADD COLUMN key_rule TEXT;
ALTER TABLE sqlq_tasks ADD COLUMN unique_argument TEXT;
ALTER TABLE sqlq_tasks ADD COLUMN unique_position INTEGER;
ALTER TABLE sqlq_tasks ADD COLUMN limit_group TEXT;
ALTER TABLE sqlq_tasks ADD COLUMN limit_argument TEXT;
ALTER TABLE sqlq_tasks ADD COLUMN limit_position INTEGER;
ALTER TABLE sqlq_tasks ADD COLUMN rate_group TEXT;
ALTER TABLE sqlq_tasks ADD COLUMN rate_argument TEXT;
ALTER TABLE sqlq_tasks ADD COLUMN rate_position INTEGER;
ALTER TABLE sqlq_tasks ADD COLUMN limit_discards INTEGER;
ALTER TABLE sqlq_tasks ADD COLUMN terms TEXT;
ALTER TABLE sqlq_tasks ADD COLUMN positions TEXT;
CREATE TABLE sqlq_unknown_tasks (
    process_id INTEGER,
    task       TEXT,
    queue      TEXT NOT NULL,
    priority   INTEGER NOT NULL,
    PRIMARY KEY (process_id, task)
) WITHOUT ROWID;
CREATE TABLE sqlq_declarations (
    subject       TEXT,
    name          TEXT,
    fingerprint   TEXT,
    release_order INTEGER NOT NULL,
    body          TEXT NOT NULL,
    app           TEXT,
    awaited_until REAL,
    in_force      INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (subject, name, fingerprint)
) WITHOUT ROWID;
CREATE TABLE sqlq_tallies (
    id           INTEGER PRIMARY KEY,
    taken_at     INTEGER NOT NULL,
    jobs         INTEGER NOT NULL,
    run_bucket   INTEGER NOT NULL,
    wait_bucket  INTEGER NOT NULL,
    run_seconds  REAL NOT NULL,
    wait_seconds REAL NOT NULL,
    task         TEXT NOT NULL,
    outcome      TEXT NOT NULL
);
CREATE TABLE sqlq_task_stats (
    grain     INTEGER,
    period_at INTEGER,
    task      TEXT,
    measure   TEXT,
    bucket    INTEGER,
    jobs      INTEGER NOT NULL,
    seconds   REAL NOT NULL,
    shortest  REAL NOT NULL,
    longest   REAL NOT NULL,
    PRIMARY KEY (grain, period_at, task, measure, bucket)
) WITHOUT ROWID;
CREATE TABLE sqlq_deaths (
    id           INTEGER PRIMARY KEY,
    process_id   INTEGER NOT NULL,
    heartbeat_at REAL NOT NULL,
    noticed_at   REAL NOT NULL,
    released     INTEGER NOT NULL,
    pid          INTEGER,
    kind         TEXT NOT NULL,
    hostname     TEXT
);
CREATE TABLE sqlq_forms (
    form_key TEXT,
    used_at  REAL NOT NULL,
    uses     INTEGER NOT NULL,
    reply    TEXT,
    PRIMARY KEY (form_key)
) WITHOUT ROWID;
CREATE TABLE sqlq_edges (
    job_id    INTEGER,
    position  INTEGER,
    parent_id INTEGER NOT NULL,
    run_when  TEXT NOT NULL,
    PRIMARY KEY (job_id, position)
) WITHOUT ROWID;
CREATE INDEX sqlq_edges_by_parent ON sqlq_edges (parent_id);
CREATE TABLE sqlq_verdicts (
    job_id         INTEGER PRIMARY KEY,
    last_dependent INTEGER NOT NULL,
    state          TEXT NOT NULL,
    result         TEXT,
    error          TEXT
);
CREATE TABLE sqlq_members (
    batch_id INTEGER,
    job_id   INTEGER,
    PRIMARY KEY (batch_id, job_id)
) WITHOUT ROWID;
CREATE TABLE sqlq_batch_counts (
    id        INTEGER PRIMARY KEY,
    total     INTEGER NOT NULL DEFAULT 0,
    finished  INTEGER NOT NULL DEFAULT 0,
    failed    INTEGER NOT NULL DEFAULT 0,
    cancelled INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE sqlq_fairness (
    id      INTEGER PRIMARY KEY CHECK (id = 1),
    is_used INTEGER NOT NULL DEFAULT 0,
    cursors TEXT
);
INSERT OR IGNORE INTO sqlq_fairness (id) VALUES (1);
CREATE TABLE sqlq_long_jobs (
    job_id         INTEGER PRIMARY KEY,
    steps          INTEGER NOT NULL DEFAULT 0,
    step_bytes     INTEGER NOT NULL DEFAULT 0,
    expires_at     REAL,
    checkpoint_at  REAL,
    checkpoint_by  INTEGER,
    checkpoint_seq INTEGER,
    checkpoint     TEXT
);
CREATE TABLE sqlq_steps (
    job_id    INTEGER,
    name      TEXT,
    position  INTEGER NOT NULL,
    kind      TEXT NOT NULL,
    state     TEXT NOT NULL,
    stored_at REAL NOT NULL,
    due_at    REAL,
    value     TEXT,
    PRIMARY KEY (job_id, name)
);
CREATE TABLE sqlq_signals (
    job_id  INTEGER,
    name    TEXT,
    sent_at REAL NOT NULL,
    payload TEXT NOT NULL,
    PRIMARY KEY (job_id, name)
);
CREATE TABLE sqlq_tokens (
    job_id       INTEGER PRIMARY KEY,
    process_id   INTEGER NOT NULL,
    is_completed INTEGER NOT NULL DEFAULT 0,
    result       TEXT
);
CREATE TABLE sqlq_notes (
    id         INTEGER PRIMARY KEY,
    kind       TEXT NOT NULL,
    subject_id INTEGER NOT NULL,
    due_at     REAL NOT NULL DEFAULT 0,
    after_id   INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX sqlq_notes_to_follow ON sqlq_notes (due_at);
CREATE INDEX sqlq_notes_by_subject ON sqlq_notes (subject_id);
CREATE INDEX sqlq_jobs_by_wait ON sqlq_job_rows (wait_kind, waits_on) WHERE wait_kind IS NOT NULL;

-- This table holds only the variables of a call, so nothing is lost with it.
DROP TABLE IF EXISTS sqlq_scratch;
CREATE TABLE sqlq_scratch (
    id                INTEGER PRIMARY KEY CHECK (id = 1),
    reply,
    changed           INTEGER,
    added_ids         TEXT,
    read_key          TEXT,
    terms             TEXT,
    tasks             TEXT,
    is_listed         INTEGER,
    followed          INTEGER,
    allowance         INTEGER,
    wanted            INTEGER,
    taken             INTEGER,
    seen              INTEGER,
    asked             INTEGER,
    skips             INTEGER,
    after_priority    INTEGER,
    after_id          INTEGER,
    candidates        TEXT,
    rotated           TEXT,
    is_cut            INTEGER,
    starting          TEXT,
    unkeyed           TEXT,
    stopped           TEXT,
    ends              TEXT
);
INSERT OR IGNORE INTO sqlq_scratch (id) VALUES (1);

-- statement: rows
UPDATE sqlq_job_rows SET wait_kind = iif(waits_on = 'empty worker', 'suspect', substr(waits_on, 1, instr(waits_on, ':') - 1))
WHERE waits_on IS NOT NULL AND wait_kind IS NULL;

-- statement: retired
DROP VIEW IF EXISTS sqlq_acquire;
DROP VIEW IF EXISTS sqlq_admit;
DROP VIEW IF EXISTS sqlq_candidates;
DROP VIEW IF EXISTS sqlq_claim;
DROP VIEW IF EXISTS sqlq_claim_job;
DROP VIEW IF EXISTS sqlq_claim_suspect;
DROP VIEW IF EXISTS sqlq_end_claim;
DROP VIEW IF EXISTS sqlq_finish;
DROP VIEW IF EXISTS sqlq_gates;
DROP VIEW IF EXISTS sqlq_insert_batch;
DROP VIEW IF EXISTS sqlq_park;
DROP VIEW IF EXISTS sqlq_pass_turn;
DROP VIEW IF EXISTS sqlq_promote;
DROP VIEW IF EXISTS sqlq_release;
DROP VIEW IF EXISTS sqlq_report;
DROP VIEW IF EXISTS sqlq_settle;
DROP VIEW IF EXISTS sqlq_start;
DROP VIEW IF EXISTS sqlq_sweep;
DROP VIEW IF EXISTS sqlq_sweep_gate;
DELETE FROM sqlq_ledger WHERE part LIKE '%.sql';
