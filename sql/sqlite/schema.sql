-- The tables of a fresh install. Times are seconds since 1970.
-- Locks: the write lock. With one writer at a time, this dialect needs no locks of its own.

CREATE TABLE sqlq_job_rows (
    id                INTEGER PRIMARY KEY AUTOINCREMENT,  -- so that a cleared job's id is never given again
    state             TEXT NOT NULL,
    queue             TEXT NOT NULL,
    task              TEXT NOT NULL,
    priority          INTEGER NOT NULL,
    attempts          INTEGER NOT NULL DEFAULT 0,
    crashes           INTEGER NOT NULL DEFAULT 0,
    lone_crashes      INTEGER NOT NULL DEFAULT 0,  -- crashes with no other job to blame
    needs_keys        INTEGER NOT NULL DEFAULT 0,  -- claimed only to have its keys computed
    holds_slot        INTEGER NOT NULL DEFAULT 0,
    cancel_requested  INTEGER NOT NULL DEFAULT 0,
    process_id        INTEGER,                     -- set exactly while claimed
    claim_seq         INTEGER,                     -- the sqlq_work call that claimed it
    claim_rank        INTEGER,                     -- position of the queue pattern that matched
    created_at        REAL NOT NULL,
    run_at            REAL NOT NULL,
    started_at        REAL,
    finished_at       REAL,
    due_at            REAL,                        -- set while sqlq_dispatch must make it ready
    unknown_since     REAL,
    max_attempts      INTEGER,
    max_run_time      REAL,
    concurrency_limit INTEGER,
    concurrency_key   TEXT,
    limit_key         TEXT,
    rate_key          TEXT,
    unique_key        TEXT,                        -- set while the job owns it
    waits_on          TEXT,                        -- the line that it waits in: a gate's, or a special one
    meta              TEXT,
    args              TEXT NOT NULL,
    result            TEXT,
    error             TEXT,
    errors            TEXT,                        -- a JSON array of the latest failed attempts
    wait_kind         TEXT,                        -- as get_wait gives it; set exactly when waits_on is
    suspect_group     INTEGER,                     -- set on a suspect: the most jobs that its process may hold
    key_rule          TEXT,                        -- the rule that made limit_key and rate_key
    freed_key         TEXT,                        -- while claimed: the unique key that it had
    rate_gate         TEXT,                        -- while claimed: the rate that it counts at, and until when
    rate_until        REAL,
    batch_id          INTEGER,
    awaited_parents   INTEGER,                     -- how many jobs it comes after, until they have let it run
    is_watched        INTEGER NOT NULL DEFAULT 0,  -- a dependent must hear when it ends or reopens
    keeps_turn        INTEGER NOT NULL DEFAULT 0,  -- even if it fails for good
    fair_key          TEXT NOT NULL DEFAULT '',
    order_key         TEXT,
    place             INTEGER,                     -- while in line: 0 with the turn, else its id or that of the job before it
    place_offset      INTEGER,                     -- puts a job that was retried after that one
    debounce_key      TEXT,
    expires_at        REAL,
    is_long           INTEGER NOT NULL DEFAULT 0,  -- it has steps, a checkpoint, progress or signals
    run_micros        INTEGER,                     -- run_time. As a fraction, it would make a finished row outgrow its page.
    earlier_runs      REAL,                        -- the run time of this attempt before its last sleep or receive
    latest_id         INTEGER,                     -- the debounced enqueue whose arguments it has, if not its own
    max_wait          REAL,
    needs_workflows   INTEGER NOT NULL DEFAULT 0,  -- only a worker that has registered with "workflows" may claim it
    was_held          INTEGER NOT NULL DEFAULT 0,  -- An override has held it back, so its limit must not discard it.
    cancelled_by      TEXT                         -- who asked for that, if they said; a retry clears it
);
CREATE INDEX sqlq_jobs_to_claim ON sqlq_job_rows (queue, priority, fair_key) WHERE state = 'ready';
CREATE INDEX sqlq_jobs_to_dispatch ON sqlq_job_rows (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX sqlq_jobs_to_promote ON sqlq_job_rows (waits_on, queue, priority, fair_key) WHERE waits_on IS NOT NULL;
CREATE INDEX sqlq_jobs_by_wait ON sqlq_job_rows (wait_kind, waits_on) WHERE wait_kind IS NOT NULL;
CREATE INDEX sqlq_jobs_by_claim ON sqlq_job_rows (process_id, claim_seq) WHERE process_id IS NOT NULL;
CREATE INDEX sqlq_jobs_to_clear ON sqlq_job_rows (finished_at) WHERE state = 'finished';
CREATE INDEX sqlq_jobs_ended ON sqlq_job_rows (state) WHERE state = 'failed' OR state = 'cancelled';
CREATE INDEX sqlq_jobs_in_order ON sqlq_job_rows (order_key, place, place_offset) WHERE place IS NOT NULL;
CREATE INDEX sqlq_jobs_to_merge ON sqlq_job_rows (task, debounce_key) WHERE debounce_key IS NOT NULL AND finished_at IS NULL;
CREATE INDEX sqlq_jobs_to_expire ON sqlq_job_rows (expires_at)
WHERE expires_at IS NOT NULL AND process_id IS NULL AND (finished_at IS NULL OR place IS NOT NULL);
CREATE UNIQUE INDEX sqlq_unique_keys ON sqlq_job_rows (task, unique_key) WHERE unique_key IS NOT NULL;

-- The places taken at a gate ('limit:KEY' or 'rate:KEY'). A limit has a row for each job, and a rate one for each call.
-- A row with job 0 reserves the gate's next free place for a suspect. A row with no job takes no place, and only asks
-- for the gate's waiters to be promoted, as they are whenever sqlq_free_slots removes a row.
CREATE TABLE sqlq_slots (
    id         INTEGER PRIMARY KEY,
    job_id     INTEGER,
    expires_at REAL,
    gate       TEXT NOT NULL,
    places     INTEGER NOT NULL DEFAULT 1  -- below zero where jobs have given back places at a rate
);
CREATE INDEX sqlq_slots_to_count ON sqlq_slots (gate, job_id);
CREATE INDEX sqlq_slots_to_release ON sqlq_slots (job_id);
CREATE INDEX sqlq_slots_to_sweep ON sqlq_slots (expires_at) WHERE expires_at IS NOT NULL;

-- Each row is one of the jobs that a dependent was enqueued after, its parent. The rows stay as long as the dependent does.
CREATE TABLE sqlq_edges (
    job_id    INTEGER,
    position  INTEGER,        -- in the option "after", from 1
    parent_id INTEGER NOT NULL,
    run_when  TEXT NOT NULL,  -- the option "when"
    PRIMARY KEY (job_id, position)
) WITHOUT ROWID;
CREATE INDEX sqlq_edges_by_parent ON sqlq_edges (parent_id);

-- How a job ended, from the time that its own row is deleted until no edge or join leads to it.
CREATE TABLE sqlq_verdicts (
    job_id         INTEGER PRIMARY KEY,
    last_dependent INTEGER NOT NULL,  -- A later job has named a parent that was no longer kept.
    state          TEXT NOT NULL,     -- 'discarded' if it had not ended
    result         TEXT,
    error          TEXT,
    was_skipped    INTEGER NOT NULL DEFAULT 0,
    batch          TEXT               -- what sqlq_batch_results gave for it
);

-- Each row is a job's child, or another job that it has joined. For as long as the job is kept, so is that one's ending.
CREATE TABLE sqlq_joins (
    job_id    INTEGER,
    joined_id INTEGER,
    is_child  INTEGER NOT NULL,
    PRIMARY KEY (job_id, joined_id)
) WITHOUT ROWID;
CREATE INDEX sqlq_joins_by_joined ON sqlq_joins (joined_id);

CREATE TABLE sqlq_members (
    batch_id INTEGER,
    job_id   INTEGER,
    PRIMARY KEY (batch_id, job_id)
) WITHOUT ROWID;

-- A batch's members by their endings.
CREATE TABLE sqlq_batch_counts (
    id        INTEGER PRIMARY KEY,
    total     INTEGER NOT NULL DEFAULT 0,
    finished  INTEGER NOT NULL DEFAULT 0,
    failed    INTEGER NOT NULL DEFAULT 0,
    cancelled INTEGER NOT NULL DEFAULT 0
);

-- The ids of debounced jobs that were merged into an earlier one.
CREATE TABLE sqlq_aliases (
    id     INTEGER PRIMARY KEY,
    job_id INTEGER NOT NULL
);
CREATE INDEX sqlq_aliases_by_job ON sqlq_aliases (job_id);

CREATE TABLE sqlq_fairness (
    id           INTEGER PRIMARY KEY CHECK (id = 1),
    is_used      INTEGER NOT NULL DEFAULT 0,  -- Claims look for fair keys only once a job has had one.
    cursors      TEXT,                        -- those of the last worker to leave, where a new one starts
    gate_cursors TEXT                         -- the fair key that each gate let go last, in each queue and priority
);
INSERT OR IGNORE INTO sqlq_fairness (id) VALUES (1);

-- A row for each job that is marked is_long.
CREATE TABLE sqlq_long_jobs (
    job_id         INTEGER PRIMARY KEY,
    steps          INTEGER NOT NULL DEFAULT 0,
    step_bytes     INTEGER NOT NULL DEFAULT 0,
    expires_at     REAL,     -- The job's expiry is kept here while it must not stop the job from resuming.
    checkpoint_at  REAL,
    checkpoint_by  INTEGER,  -- This and the next name the last call that stored the checkpoint or the progress.
    checkpoint_seq INTEGER,
    checkpoint     TEXT,
    earlier_steps  INTEGER,  -- how many steps came before the checkpoint
    awaited_join   TEXT,     -- the name of the join that the job last waited at
    progress       TEXT
);

CREATE TABLE sqlq_steps (
    job_id    INTEGER,
    name      TEXT,
    position  INTEGER NOT NULL,
    kind      TEXT NOT NULL,  -- 'step', 'sleep', 'receive', 'receive_any' or 'join'
    state     TEXT NOT NULL,  -- 'done', 'failed', 'waiting' or 'timed out'. A sleep is done once it is due, without a write.
    stored_at REAL NOT NULL,
    due_at    REAL,           -- when a sleep ends or a receive times out
    value     TEXT,
    PRIMARY KEY (job_id, name)
);
CREATE INDEX sqlq_steps_in_order ON sqlq_steps (job_id, position);

CREATE TABLE sqlq_signals (
    job_id  INTEGER,
    name    TEXT,
    sent_at REAL NOT NULL,
    payload TEXT NOT NULL,
    number  INTEGER,  -- about how many its job had with this one, which spares senders a count
    PRIMARY KEY (job_id, name)
);
CREATE INDEX sqlq_signals_to_count ON sqlq_signals (job_id, number);

-- A row for each claim of a transactional task, which the application's transaction marks as completed.
CREATE TABLE sqlq_tokens (
    job_id       INTEGER PRIMARY KEY,
    process_id   INTEGER NOT NULL,
    is_completed INTEGER NOT NULL DEFAULT 0,
    result       TEXT
);

-- Work that a change has left for sqlq_follow_notes, which lists the kinds.
CREATE TABLE sqlq_notes (
    id         INTEGER PRIMARY KEY,
    kind       TEXT NOT NULL,
    subject_id INTEGER NOT NULL,
    due_at     REAL NOT NULL DEFAULT 0,    -- The default makes a note urgent.
    after_id   INTEGER NOT NULL DEFAULT 0  -- The members that it is about have higher ids.
);
CREATE INDEX sqlq_notes_to_follow ON sqlq_notes (due_at);
CREATE INDEX sqlq_notes_by_subject ON sqlq_notes (subject_id);

CREATE TABLE sqlq_processes (
    id                 INTEGER PRIMARY KEY,
    kind               TEXT NOT NULL,
    hostname           TEXT,
    pid                INTEGER,
    pid_scope          TEXT,           -- equal for processes that can see each other's pids
    supervisor_id      INTEGER,
    threads            INTEGER,
    schedules          TEXT,           -- the names of a scheduler's configured schedules
    min_priority       INTEGER NOT NULL,
    max_priority       INTEGER NOT NULL,
    heartbeat_interval REAL NOT NULL,
    alive_threshold    REAL NOT NULL,
    started_at         REAL NOT NULL,
    heartbeat_at       REAL NOT NULL,
    steady_since       REAL NOT NULL,  -- start of the current unbroken run of heartbeats
    finished           INTEGER NOT NULL DEFAULT 0,  -- These three are unused, but the driver of 0.2.0 checks for them.
    retried            INTEGER NOT NULL DEFAULT 0,
    failed             INTEGER NOT NULL DEFAULT 0,
    seq                INTEGER NOT NULL DEFAULT 0,
    suspect_id         INTEGER,        -- one of the suspects that this worker holds
    fingerprint        TEXT,           -- of the declarations that it carries
    suspects           TEXT,           -- 'only' for a spare, and 'never' for a worker that has spares
    fair_cursors       TEXT,           -- the fair key that it served last in each queue and priority
    transactional      TEXT,           -- the names of the tasks whose claims get tokens
    workflows          INTEGER NOT NULL DEFAULT 0,  -- it can run jobs with stored errors, joins and receive_any
    jammed_at          REAL,           -- when its jobs last said that they all wait for others
    is_draining        INTEGER NOT NULL DEFAULT 0
);

-- A worker's queue patterns in order, each as the range of names that it matches.
CREATE TABLE sqlq_process_queues (
    process_id INTEGER,
    position   INTEGER,
    pattern    TEXT NOT NULL,
    first_name TEXT NOT NULL,
    last_name  TEXT NOT NULL,
    PRIMARY KEY (process_id, position)
) WITHOUT ROWID;

CREATE TABLE sqlq_pauses (queue TEXT PRIMARY KEY) WITHOUT ROWID;

-- The published tasks that a worker has said it doesn't know, each with the place of the last such job.
CREATE TABLE sqlq_unknown_tasks (
    process_id INTEGER,
    task       TEXT,
    queue      TEXT NOT NULL,
    priority   INTEGER NOT NULL,
    PRIMARY KEY (process_id, task)
) WITHOUT ROWID;

-- What each release of the application has published, with a row for each task and each setting.
CREATE TABLE sqlq_declarations (
    subject       TEXT,              -- 'task' or 'setting'
    name          TEXT,
    fingerprint   TEXT,              -- empty for a publish that has none
    release_order INTEGER NOT NULL,  -- fingerprints are numbered as they are first seen
    body          TEXT NOT NULL,     -- JSON
    app           TEXT,              -- the app that declares this task, or whose code gave this setting
    awaited_until REAL,              -- until then it counts without a process that carries it
    in_force      INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (subject, name, fingerprint)
) WITHOUT ROWID;

-- These two tables and sqlq_settings hold the rules in force, which sqlq_choose_rules takes from the declarations.
CREATE TABLE sqlq_queues (
    name     TEXT PRIMARY KEY,
    priority INTEGER
) WITHOUT ROWID;

CREATE TABLE sqlq_tasks (
    name                TEXT PRIMARY KEY,
    queue               TEXT,
    priority            INTEGER,
    wait                REAL,
    run_at              REAL,
    unique_key          TEXT,
    max_attempts        INTEGER,
    destroy_failed_jobs INTEGER,
    rerun_interrupted   INTEGER,
    wants_reports       INTEGER,  -- has hooks that must hear of crashes
    limit_to            INTEGER,
    limit_key           TEXT,  -- null when the key depends on the arguments
    limit_duration      REAL,
    rate_to             INTEGER,
    rate_per            REAL,
    rate_key            TEXT,
    key_rule            TEXT,     -- changes when the keys are computed in another way
    unique_argument     TEXT,     -- the argument that is the unique key
    unique_position     INTEGER,  -- its position from 0, unless it is passed only by name
    -- Where an argument is the limit's or the rate's key, these let SQL make the key as GROUP/VALUE.
    limit_group         TEXT,
    limit_argument      TEXT,
    limit_position      INTEGER,
    rate_group          TEXT,
    rate_argument       TEXT,
    rate_position       INTEGER,
    limit_discards      INTEGER,  -- A job that finds the limit full is discarded.
    terms               TEXT,     -- order, debounce, fairness and expiry, as sqlq_read_terms takes them
    positions           TEXT,  -- the position from 0 of each parameter that has one, by its name
    current_name        TEXT,  -- set where name is one of a task's former names
    -- sqlq_override_tasks puts overrides in limit_to, rate_to and rate_per, and keeps the declared values here meanwhile.
    is_stopped          INTEGER NOT NULL DEFAULT 0,
    is_overridden       INTEGER NOT NULL DEFAULT 0,
    declared_limit_to   INTEGER,
    declared_rate_to    INTEGER,
    declared_rate_per   REAL
) WITHOUT ROWID;

-- What has been set at run time in place of the declared limits and rates. A setter only inserts, so nobody waits for one, and
-- sqlq_apply_overrides deletes the rows that have ended or been replaced.
CREATE TABLE sqlq_overrides (
    id           INTEGER PRIMARY KEY,
    set_at       REAL NOT NULL,
    ends_at      REAL,
    due_at       REAL DEFAULT 0,              -- when it must next be applied; the default marks a new row
    per          REAL,
    capacity     INTEGER,                     -- null in a row that unsets the earlier ones
    layer        INTEGER NOT NULL,            -- 0 if it lasts, 1 if it is timed, and 2 for a paused key; the highest counts
    kind         TEXT NOT NULL,               -- 'limit', 'rate' or 'throttle'
    name         TEXT NOT NULL,               -- a task, a group or a queue
    override_key TEXT,
    subject      TEXT NOT NULL,               -- those three as KIND:NAME/KEY
    gate         TEXT NOT NULL
);
CREATE INDEX sqlq_overrides_by_gate ON sqlq_overrides (gate);
CREATE INDEX sqlq_overrides_by_subject ON sqlq_overrides (subject);
CREATE INDEX sqlq_overrides_to_apply ON sqlq_overrides (due_at) WHERE due_at IS NOT NULL;

-- The override in force at each gate that has one. Only sqlq_apply_overrides writes here.
CREATE TABLE sqlq_capacities (
    gate     TEXT PRIMARY KEY,
    capacity INTEGER NOT NULL,
    per      REAL
) WITHOUT ROWID;

CREATE TABLE sqlq_settings (
    id                                 INTEGER PRIMARY KEY CHECK (id = 1),
    default_queue_name                 TEXT NOT NULL DEFAULT 'default',
    default_priority                   INTEGER NOT NULL DEFAULT 0,
    max_attempts                       INTEGER NOT NULL DEFAULT 25,
    destroy_failed_jobs                INTEGER NOT NULL DEFAULT 0,
    preserve_finished_jobs             INTEGER NOT NULL DEFAULT 1,
    default_concurrency_control_period REAL
);
INSERT OR IGNORE INTO sqlq_settings (id) VALUES (1);

-- Running totals of outcomes, noted each minute for a day. Row -1, in an upgraded database, has what sqlq_totals adds to the
-- tasks' figures. Row 0 is unused, but the driver of 0.2.0 checks for it.
CREATE TABLE sqlq_samples (
    taken_at    INTEGER PRIMARY KEY,  -- seconds since 1970
    finished    INTEGER NOT NULL DEFAULT 0,
    retried     INTEGER NOT NULL DEFAULT 0,
    failed      INTEGER NOT NULL DEFAULT 0,
    oldest_wait REAL
);
INSERT OR IGNORE INTO sqlq_samples (taken_at) VALUES (0);

-- Attempts that have ended. A worker's call adds a row for each group of like ones, so workers share no counter, and
-- sqlq_dispatch folds the rows into sqlq_task_stats.
CREATE TABLE sqlq_tallies (
    id           INTEGER PRIMARY KEY,
    taken_at     INTEGER NOT NULL,  -- seconds since 1970
    jobs         INTEGER NOT NULL,
    run_bucket   INTEGER NOT NULL,  -- milliseconds, rounded down to one significant digit
    wait_bucket  INTEGER NOT NULL,
    run_seconds  REAL NOT NULL,     -- of all the jobs together
    wait_seconds REAL NOT NULL,
    task         TEXT NOT NULL,
    outcome      TEXT NOT NULL      -- 'finished', 'retried' or 'failed'
);

-- Histograms of each task's run times and waits, for each period of each of the lengths in sqlq_grains.
CREATE TABLE sqlq_task_stats (
    grain     INTEGER,        -- the seconds in a period, or 0 for all time
    period_at INTEGER,        -- its start, in seconds since 1970
    task      TEXT,
    measure   TEXT,           -- an outcome, for its run times, or 'wait'
    bucket    INTEGER,
    jobs      INTEGER NOT NULL,
    seconds   REAL NOT NULL,  -- of all the jobs together
    shortest  REAL NOT NULL,
    longest   REAL NOT NULL,
    PRIMARY KEY (grain, period_at, task, measure, bucket)
) WITHOUT ROWID;

-- The processes that crashed or were given up for dead in the last day.
CREATE TABLE sqlq_deaths (
    id           INTEGER PRIMARY KEY,
    process_id   INTEGER NOT NULL,
    heartbeat_at REAL NOT NULL,
    noticed_at   REAL NOT NULL,
    released     INTEGER NOT NULL,  -- the jobs that it held
    pid          INTEGER,
    kind         TEXT NOT NULL,
    hostname     TEXT
);

-- The dashboard's forms that were sent in the last day, so that each acts once, whichever web process gets it.
CREATE TABLE sqlq_forms (
    form_key TEXT,
    used_at  REAL NOT NULL,
    uses     INTEGER NOT NULL,
    reply    TEXT,  -- null until the action has ended
    PRIMARY KEY (form_key)
) WITHOUT ROWID;

-- The last 10,000 changes that commands and the dashboard made.
CREATE TABLE sqlq_changes (
    id         INTEGER PRIMARY KEY,
    changed_at REAL NOT NULL,
    jobs       INTEGER,        -- null for a change that is not made to jobs
    who        TEXT NOT NULL,
    source     TEXT NOT NULL,  -- the program, and where it ran or was called from
    what       TEXT NOT NULL
);

-- Recurring tasks. A configured one is active while a scheduler lists it, and keeps its cursor afterwards.
CREATE TABLE sqlq_schedules (
    name        TEXT PRIMARY KEY,
    stored      INTEGER NOT NULL,  -- added at run time, not configured
    schedule    TEXT NOT NULL,
    task        TEXT NOT NULL,
    args        TEXT,
    options     TEXT,
    catch_up    REAL,              -- how late a missed tick may still run; null for no bound
    cursor_at   REAL NOT NULL,     -- ticks up to here are done with
    last_run_at REAL,
    last_job_id INTEGER,
    next_at     INTEGER NOT NULL DEFAULT 0  -- when a scheduler must next look at a stored one
);
CREATE INDEX sqlq_schedules_to_tick ON sqlq_schedules (next_at) WHERE stored;

-- Triggers have no variables and return nothing, so one row stands in for both.
CREATE TABLE sqlq_scratch (
    id                INTEGER PRIMARY KEY CHECK (id = 1),
    reply,
    changed           INTEGER,  -- set by sqlq_set_ending
    added_ids         TEXT,     -- gathered by sqlq_enqueue_all
    read_key          TEXT,     -- set by sqlq_read_keys, and null between calls
    terms             TEXT,     -- set by sqlq_read_terms, and null between calls
    tasks             TEXT,     -- this and the next are set by sqlq_task_filter
    is_listed         INTEGER,
    followed          INTEGER,  -- this and the next are set by sqlq_follow_notes
    allowance         INTEGER,
    -- The rest belongs to sqlq_claim_ready. Other routines borrow some of it.
    wanted            INTEGER,
    taken             INTEGER,
    seen              INTEGER,  -- the candidates of all rounds so far
    asked             INTEGER,  -- how many candidates this round looked for
    skips             INTEGER,  -- the rounds that ended with 500 jobs passed over; the first may skip a backlog
    after_priority    INTEGER,
    after_id          INTEGER,  -- null once the pattern has no more jobs
    candidates        TEXT,
    rotated           TEXT,     -- set by sqlq_rotate_candidates, if any line has fair keys
    is_cut            INTEGER,  -- whether some candidates were dropped, so that the next round must find them again
    starting          TEXT,     -- this and the next three are set by sqlq_admit_jobs
    unkeyed           TEXT,
    stopped           TEXT,
    ends              TEXT,
    oldest            TEXT      -- set by sqlq_oldest_ready
);
INSERT OR IGNORE INTO sqlq_scratch (id) VALUES (1);
