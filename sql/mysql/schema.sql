-- The tables of a fresh install. Safe to repeat, as DDL here is not transactional.
-- Locks: none on existing objects. Names and keys are bytes: the two servers share no exact text collation.

CREATE TABLE IF NOT EXISTS sqlq_job_rows (
    id                BIGINT AUTO_INCREMENT PRIMARY KEY,
    state             ENUM('scheduled', 'ready', 'blocked', 'claimed', 'finished', 'failed', 'cancelled') NOT NULL,
    queue             VARBINARY(255) NOT NULL,
    task              VARBINARY(255) NOT NULL,
    priority          INT NOT NULL,
    attempts          INT NOT NULL DEFAULT 0,
    crashes           INT NOT NULL DEFAULT 0,
    lone_crashes      SMALLINT NOT NULL DEFAULT 0,     -- crashes with no other job to blame
    needs_keys        BOOLEAN NOT NULL DEFAULT FALSE,  -- claimed only to have its keys computed
    holds_slot        BOOLEAN NOT NULL DEFAULT FALSE,
    cancel_requested  BOOLEAN NOT NULL DEFAULT FALSE,
    process_id        BIGINT,                          -- set exactly while claimed
    producer          BIGINT UNSIGNED,                 -- the connection of a bulk insert, to read its ids back
    created_at        DATETIME(6) NOT NULL,
    run_at            DATETIME(6) NOT NULL,
    started_at        DATETIME(6),
    finished_at       DATETIME(6),
    succeeded_at      DATETIME(6),                     -- finished_at of a success
    due_at            DATETIME(6),                     -- set while sqlq_dispatch must make it ready
    unknown_since     DATETIME(6),
    max_attempts      INT,
    max_run_time      DOUBLE,
    concurrency_limit INT,
    concurrency_key   VARBINARY(512),
    limit_key         VARBINARY(512),
    rate_key          VARBINARY(512),
    unique_key        VARBINARY(512),                  -- set while the job owns it
    waits_on          VARBINARY(520),                  -- the line that it waits in: a gate's, or a special one
    args              MEDIUMTEXT NOT NULL,
    meta              TEXT,
    result            MEDIUMTEXT,
    error             TEXT,
    errors            MEDIUMTEXT,                      -- a JSON array of the latest failed attempts
    wait_kind         VARCHAR(20),                     -- as sqlq_get_wait gives it; set exactly when waits_on is
    suspect_group     INT,                             -- set on a suspect: the most jobs that its process may hold
    key_rule          VARBINARY(512),                  -- the rule that made limit_key and rate_key
    freed_key         VARBINARY(512),                  -- while claimed: the unique key that it had
    rate_gate         VARBINARY(520),                  -- while claimed: the rate that it counts at, and until when
    rate_until        DATETIME(6),
    batch_id          BIGINT,
    awaited_parents   INT,                             -- how many jobs it comes after, until they have let it run
    is_watched        BOOLEAN NOT NULL DEFAULT FALSE,  -- a dependent must hear when it ends or reopens
    has_terms         BOOLEAN NOT NULL DEFAULT FALSE,  -- it has a row in sqlq_terms until it ends
    awaits_turn       BOOLEAN NOT NULL DEFAULT FALSE,
    keeps_turn        BOOLEAN NOT NULL DEFAULT FALSE,  -- even if it fails for good
    fair_key          VARBINARY(512) NOT NULL DEFAULT '',
    order_key         VARBINARY(512),
    debounce_key      VARBINARY(512),
    latest_id         BIGINT,                          -- the debounced enqueue whose arguments it has, if not its own
    max_wait          DOUBLE,
    expires_at        DATETIME(6),
    is_long           BOOLEAN NOT NULL DEFAULT FALSE,  -- it has steps, a checkpoint, progress or signals
    run_time          DOUBLE,                          -- null after a success if its worker did not say
    earlier_runs      DOUBLE,                          -- the run time of this attempt before its last sleep or receive
    needs_workflows   BOOLEAN NOT NULL DEFAULT FALSE,  -- only a worker that has registered with "workflows" may claim it
    was_held          BOOLEAN NOT NULL DEFAULT FALSE,  -- An override has held it back, so its limit must not discard it.
    cancelled_by      VARCHAR(255),                    -- who asked for that, if they said; a retry clears it
    KEY to_serve (state, queue, priority, fair_key, id),
    KEY to_dispatch (due_at),
    KEY to_promote (waits_on, queue, priority, fair_key, id),
    KEY to_clear (succeeded_at)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

-- Apart from the jobs: with a unique index there, one open duplicate would block unrelated work.
CREATE TABLE IF NOT EXISTS sqlq_unique_keys (
    task         VARBINARY(255),
    unique_key   VARBINARY(512),
    job_id       BIGINT,                          -- null once a claim has freed the key
    producer     BIGINT UNSIGNED NOT NULL,        -- the connection that last asked for it
    requests     BIGINT NOT NULL DEFAULT 1,
    owner_unseen BOOLEAN NOT NULL DEFAULT FALSE,  -- whether that connection's snapshot was older than the job
    PRIMARY KEY (task, unique_key)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

-- The places taken at a gate ('limit:KEY' or 'rate:KEY'). A limit has a row for each job, and a rate one for each call.
-- A row with job 0 reserves the gate's next free place for a suspect. A row with no job takes no place, and only asks
-- for the gate's waiters to be promoted, as they are whenever sqlq_free_slots removes a row.
CREATE TABLE IF NOT EXISTS sqlq_slots (
    id         BIGINT AUTO_INCREMENT PRIMARY KEY,
    job_id     BIGINT,
    expires_at DATETIME(6),
    gate       VARBINARY(520) NOT NULL,
    places     INT NOT NULL DEFAULT 1,  -- below zero where jobs have given back places at a rate
    KEY to_count (gate, job_id),
    KEY to_release (job_id),
    KEY to_sweep (expires_at)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

-- A gate's lock is the row its name hashes to. The rows are permanent, because making one for each key deadlocks.
CREATE TABLE IF NOT EXISTS sqlq_gate_locks (
    id      INT PRIMARY KEY,
    cursors MEDIUMTEXT CHARSET utf8mb4 COLLATE utf8mb4_bin  -- the fair key that each of its gates let go last, in each queue and priority
) ENGINE = InnoDB;
INSERT IGNORE INTO sqlq_gate_locks (id)
SELECT numbered.position - 1
FROM JSON_TABLE(CONCAT('[0', REPEAT(',0', 4095), ']'), '$[*]' COLUMNS (position FOR ORDINALITY)) numbered;

-- Each row is one of the jobs that a dependent was enqueued after, its parent. The rows stay as long as the dependent does.
CREATE TABLE IF NOT EXISTS sqlq_edges (
    job_id    BIGINT,
    position  INT,                   -- in the option "after", from 1
    parent_id BIGINT NOT NULL,
    run_when  VARCHAR(10) NOT NULL,  -- the option "when"
    PRIMARY KEY (job_id, position),
    KEY by_parent (parent_id, job_id)
) ENGINE = InnoDB CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

-- How a job ended, from the time that its own row is deleted until no edge or join leads to it.
CREATE TABLE IF NOT EXISTS sqlq_verdicts (
    job_id         BIGINT PRIMARY KEY,
    last_dependent BIGINT NOT NULL,       -- A later job has named a parent that was no longer kept.
    state          VARCHAR(10) NOT NULL,  -- 'discarded' if it had not ended
    result         MEDIUMTEXT,
    error          TEXT,
    was_skipped    BOOLEAN NOT NULL DEFAULT FALSE,
    batch          MEDIUMTEXT             -- what sqlq_batch_results gave for it
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

-- Each row is a job's child, or another job that it has joined. For as long as the job is kept, so is that one's ending.
CREATE TABLE IF NOT EXISTS sqlq_joins (
    job_id    BIGINT,
    joined_id BIGINT,
    is_child  BOOLEAN,  -- It is in the key, so that a join never waits for the producer of a child.
    PRIMARY KEY (job_id, joined_id, is_child),
    KEY by_joined (joined_id)
) ENGINE = InnoDB;

CREATE TABLE IF NOT EXISTS sqlq_members (
    batch_id BIGINT,
    job_id   BIGINT,
    PRIMARY KEY (batch_id, job_id)
) ENGINE = InnoDB;

-- A batch's members by their endings. Its notes hold the changes that are not counted here yet.
CREATE TABLE IF NOT EXISTS sqlq_batch_counts (
    id        BIGINT PRIMARY KEY,
    total     BIGINT NOT NULL DEFAULT 0,
    finished  BIGINT NOT NULL DEFAULT 0,
    failed    BIGINT NOT NULL DEFAULT 0,
    cancelled BIGINT NOT NULL DEFAULT 0
) ENGINE = InnoDB;

-- Whoever adds to a batch shares the lock on its row here until they commit, and a batch can't end meanwhile.
CREATE TABLE IF NOT EXISTS sqlq_batch_locks (
    id       BIGINT PRIMARY KEY,
    outer_id BIGINT,  -- the batch that this one is a member of
    is_open  BOOLEAN NOT NULL DEFAULT TRUE
) ENGINE = InnoDB;

-- A row for each job that has an order key, a debounce key or an expiry, until it ends or gives up its turn. These
-- indexes are kept off sqlq_job_rows, so that other jobs don't pay for them. Whoever holds the job holds this row.
CREATE TABLE IF NOT EXISTS sqlq_terms (
    job_id        BIGINT PRIMARY KEY,
    place         BIGINT NOT NULL,         -- 0 while it has the turn, and otherwise its id or that of the job before it
    place_offset  INT NOT NULL DEFAULT 0,  -- puts a job that was retried after that one
    expires_at    DATETIME(6),
    order_key     VARBINARY(512),
    debounce_line VARBINARY(780),          -- the task and its debounce key
    KEY in_order (order_key, place, place_offset),
    KEY to_merge (debounce_line),
    KEY to_expire (expires_at)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

-- The ids of debounced enqueues that were merged into an earlier job.
CREATE TABLE IF NOT EXISTS sqlq_aliases (
    id     BIGINT PRIMARY KEY,
    job_id BIGINT NOT NULL,
    KEY by_job (job_id)
) ENGINE = InnoDB;

CREATE TABLE IF NOT EXISTS sqlq_fairness (
    id      INT PRIMARY KEY CHECK (id = 1),
    is_used BOOLEAN NOT NULL DEFAULT FALSE,  -- Claims look for fair keys only once a job has had one.
    cursors MEDIUMTEXT                       -- those of the last worker to leave, where a new one starts
) ENGINE = InnoDB CHARSET = utf8mb4 COLLATE = utf8mb4_bin;
INSERT IGNORE INTO sqlq_fairness (id) VALUES (1);

-- A row for each job that is marked is_long. Whoever holds the job holds this row and its steps.
CREATE TABLE IF NOT EXISTS sqlq_long_jobs (
    job_id         BIGINT PRIMARY KEY,
    steps          INT NOT NULL DEFAULT 0,
    step_bytes     BIGINT NOT NULL DEFAULT 0,
    expires_at     DATETIME(6),  -- The job's expiry is kept here while it must not stop the job from resuming.
    checkpoint_at  DATETIME(6),
    checkpoint_by  BIGINT,       -- This and the next name the last call that stored the checkpoint or the progress.
    checkpoint_seq BIGINT,
    checkpoint     MEDIUMTEXT,
    outcome        MEDIUMTEXT,   -- what its worker said, while that waits for a transaction which completed the job
    earlier_steps  INT,          -- how many steps came before the checkpoint
    awaited_join   VARBINARY(255),  -- the name of the join that the job last waited at
    progress       MEDIUMTEXT
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

CREATE TABLE IF NOT EXISTS sqlq_steps (
    job_id    BIGINT,
    name      VARBINARY(255),
    position  INT NOT NULL,
    kind      VARCHAR(20) NOT NULL,  -- 'step', 'sleep', 'receive', 'receive_any' or 'join'
    state     VARCHAR(10) NOT NULL,  -- 'done', 'failed', 'waiting' or 'timed out'. A sleep is done once it is due, without a write.
    stored_at DATETIME(6) NOT NULL,
    due_at    DATETIME(6),           -- when a sleep ends or a receive times out
    value     MEDIUMTEXT,
    PRIMARY KEY (job_id, name),
    KEY in_order (job_id, position)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

CREATE TABLE IF NOT EXISTS sqlq_signals (
    id      BIGINT AUTO_INCREMENT PRIMARY KEY,
    job_id  BIGINT NOT NULL,
    name    VARBINARY(255) NOT NULL,
    sent_at DATETIME(6) NOT NULL,
    payload MEDIUMTEXT NOT NULL,
    number  INT,  -- about how many its job had with this one, which spares most senders a count
    KEY by_job (job_id, name),
    KEY to_count (job_id, number)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

-- A row for each claim of a transactional task. The application's transaction changes this row, and never the job's.
CREATE TABLE IF NOT EXISTS sqlq_tokens (
    job_id       BIGINT PRIMARY KEY,
    process_id   BIGINT NOT NULL,
    is_completed BOOLEAN NOT NULL DEFAULT FALSE,
    result       MEDIUMTEXT
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

-- Work that a change has left for sqlq_follow_notes, which lists the kinds.
CREATE TABLE IF NOT EXISTS sqlq_notes (
    id         BIGINT AUTO_INCREMENT PRIMARY KEY,
    kind       VARCHAR(10) NOT NULL,
    subject_id BIGINT NOT NULL DEFAULT 0,
    due_at     DATETIME(6) NOT NULL DEFAULT '1970-01-01',  -- The default makes a note urgent.
    after_id   BIGINT NOT NULL DEFAULT 0,                  -- Its members have higher ids. Expiries have their own use.
    tries      INT NOT NULL DEFAULT 0,
    total      INT NOT NULL DEFAULT 0,                     -- This and the next three are added to the batch's counts.
    finished   INT NOT NULL DEFAULT 0,
    failed     INT NOT NULL DEFAULT 0,
    cancelled  INT NOT NULL DEFAULT 0,
    line       VARBINARY(780),                             -- an order key, a debounce line or a signal's name
    KEY to_follow (due_at),
    KEY by_subject (subject_id)
) ENGINE = InnoDB CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

CREATE TABLE IF NOT EXISTS sqlq_processes (
    id                 BIGINT PRIMARY KEY,
    kind               VARCHAR(40) NOT NULL,
    hostname           VARCHAR(255),
    pid                INT,
    pid_scope          VARCHAR(400),          -- equal for processes that can see each other's pids
    supervisor_id      BIGINT,
    threads            INT,
    schedules          MEDIUMTEXT,            -- the names of a scheduler's configured schedules
    min_priority       INT NOT NULL,
    max_priority       INT NOT NULL,
    heartbeat_interval DOUBLE NOT NULL,
    alive_threshold    DOUBLE NOT NULL,
    started_at         DATETIME(6) NOT NULL,
    heartbeat_at       DATETIME(6) NOT NULL,
    steady_since       DATETIME(6) NOT NULL,  -- start of the current unbroken run of heartbeats
    finished           BIGINT NOT NULL DEFAULT 0,  -- These three are unused, but the driver of 0.2.0 checks for them.
    retried            BIGINT NOT NULL DEFAULT 0,
    failed             BIGINT NOT NULL DEFAULT 0,
    seq                BIGINT NOT NULL DEFAULT 0,
    claims             MEDIUMTEXT,            -- what call seq returned; cheaper than one more index on jobs
    suspect_id         BIGINT,                -- one of the suspects that this worker holds
    fingerprint        VARBINARY(255),        -- of the declarations that it carries
    suspects           VARCHAR(40),           -- 'only' for a spare, and 'never' for a worker that has spares
    fair_cursors       MEDIUMTEXT,            -- the fair key that it served last in each queue and priority
    transactional      MEDIUMTEXT,            -- the names of the tasks whose claims get tokens, in hex, with commas between
    workflows          BOOLEAN NOT NULL DEFAULT FALSE,  -- it can run jobs with stored errors, joins and receive_any
    jammed_at          DATETIME(6),           -- when its jobs last said that they all wait for others
    is_draining        BOOLEAN NOT NULL DEFAULT FALSE
) ENGINE = InnoDB CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

-- In a Galera cluster, the one node through which the queue is written. Elsewhere it has no row.
CREATE TABLE IF NOT EXISTS sqlq_writer (
    id         INT PRIMARY KEY CHECK (id = 1),
    node       VARBINARY(300) NOT NULL,  -- its host name and port
    renewed_at DATETIME(6) NOT NULL
) ENGINE = InnoDB;

-- A worker's queue patterns in order, each as the range of names that it matches.
CREATE TABLE IF NOT EXISTS sqlq_process_queues (
    process_id BIGINT,
    position   INT,
    pattern    VARBINARY(256) NOT NULL,
    first_name VARBINARY(256) NOT NULL,
    last_name  VARBINARY(256) NOT NULL,
    PRIMARY KEY (process_id, position)
) ENGINE = InnoDB;

CREATE TABLE IF NOT EXISTS sqlq_pauses (queue VARBINARY(255) PRIMARY KEY) ENGINE = InnoDB;

-- The published tasks that a worker has said it doesn't know, each with the place of the last such job.
CREATE TABLE IF NOT EXISTS sqlq_unknown_tasks (
    process_id BIGINT,
    task       VARBINARY(255),
    queue      VARBINARY(255) NOT NULL,
    priority   INT NOT NULL,
    PRIMARY KEY (process_id, task)
) ENGINE = InnoDB;

-- What each release of the application has published, with a row for each task and each setting.
CREATE TABLE IF NOT EXISTS sqlq_declarations (
    subject       VARBINARY(10),        -- 'task' or 'setting'
    name          VARBINARY(255),
    fingerprint   VARBINARY(255),       -- empty for a publish that has none
    release_order BIGINT NOT NULL,      -- fingerprints are numbered as they are first seen
    body          MEDIUMTEXT NOT NULL,  -- JSON
    app           BLOB,                 -- the app that declares this task, or whose code gave this setting
    awaited_until DATETIME(6),          -- until then it counts without a process that carries it
    in_force      BOOLEAN NOT NULL DEFAULT FALSE,
    PRIMARY KEY (subject, name, fingerprint)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

-- These two tables and sqlq_settings hold the rules in force, which sqlq_choose_rules takes from the declarations.
CREATE TABLE IF NOT EXISTS sqlq_queues (
    name     VARBINARY(255) PRIMARY KEY,
    priority INT
) ENGINE = InnoDB;

CREATE TABLE IF NOT EXISTS sqlq_tasks (
    name                VARBINARY(255) PRIMARY KEY,
    queue               VARBINARY(255),
    priority            INT,
    wait                DOUBLE,
    run_at              DATETIME(6),
    unique_key          VARBINARY(512),
    max_attempts        INT,
    destroy_failed_jobs BOOLEAN,
    rerun_interrupted   BOOLEAN,
    wants_reports       BOOLEAN,         -- has hooks that must hear of crashes
    limit_to            INT,
    limit_key           VARBINARY(512),  -- null when the key depends on the arguments
    limit_duration      DOUBLE,
    rate_to             INT,
    rate_per            DOUBLE,
    rate_key            VARBINARY(512),
    key_rule            VARBINARY(512),  -- changes when the keys are computed in another way
    unique_argument     VARBINARY(255),  -- the argument that is the unique key
    unique_position     INT,             -- its position from 0, unless it is passed only by name
    -- Where an argument is the limit's or the rate's key, these let SQL make the key as GROUP/VALUE.
    limit_group         VARBINARY(255),
    limit_argument      VARBINARY(255),
    limit_position      INT,
    rate_group          VARBINARY(255),
    rate_argument       VARBINARY(255),
    rate_position       INT,
    limit_discards      BOOLEAN,         -- A job that finds the limit full is discarded.
    terms               BLOB,            -- order, debounce, fairness and expiry, as sqlq_read_terms takes them
    positions           MEDIUMTEXT CHARSET utf8mb4,  -- the position from 0 of each parameter that has one, by its name
    current_name        VARBINARY(255),  -- set where name is one of a task's former names
    -- sqlq_override_tasks puts overrides in limit_to, rate_to and rate_per, and keeps the declared values here meanwhile.
    is_stopped          BOOLEAN NOT NULL DEFAULT FALSE,
    is_overridden       BOOLEAN NOT NULL DEFAULT FALSE,
    declared_limit_to   INT,
    declared_rate_to    INT,
    declared_rate_per   DOUBLE
) ENGINE = InnoDB;

-- What has been set at run time in place of the declared limits and rates. A setter only inserts, so nobody waits for one, and
-- sqlq_apply_overrides deletes the rows that have ended or been replaced.
CREATE TABLE IF NOT EXISTS sqlq_overrides (
    id           BIGINT AUTO_INCREMENT PRIMARY KEY,
    set_at       DATETIME(6) NOT NULL,
    ends_at      DATETIME(6),
    due_at       DATETIME(6) DEFAULT '1970-01-01',  -- when it must next be applied; the default marks a new row
    per          DOUBLE,
    capacity     INT,                                -- null in a row that unsets the earlier ones
    layer        INT NOT NULL,                       -- 0 if it lasts, 1 if it is timed, and 2 for a paused key; the highest counts
    looks        INT NOT NULL DEFAULT 0,             -- how often the running jobs have been counted against it
    kind         VARCHAR(8) CHARSET ascii NOT NULL,  -- 'limit', 'rate' or 'throttle'
    name         VARBINARY(512) NOT NULL,            -- a task, a group or a queue
    override_key VARBINARY(512),
    subject      VARBINARY(780) NOT NULL,            -- those three as KIND:NAME/KEY
    gate         VARBINARY(520) NOT NULL,
    KEY by_gate (gate),
    KEY by_subject (subject),
    KEY to_apply (due_at)
) ENGINE = InnoDB;

-- The override in force at each gate that has one. Only sqlq_apply_overrides writes here.
CREATE TABLE IF NOT EXISTS sqlq_capacities (
    gate     VARBINARY(520) PRIMARY KEY,
    capacity INT NOT NULL,
    per      DOUBLE
) ENGINE = InnoDB;

CREATE TABLE IF NOT EXISTS sqlq_settings (
    id                                 INT PRIMARY KEY CHECK (id = 1),
    default_queue_name                 VARBINARY(255) NOT NULL DEFAULT 'default',
    default_priority                   INT NOT NULL DEFAULT 0,
    max_attempts                       INT NOT NULL DEFAULT 25,
    destroy_failed_jobs                BOOLEAN NOT NULL DEFAULT FALSE,
    preserve_finished_jobs             BOOLEAN NOT NULL DEFAULT TRUE,
    default_concurrency_control_period DOUBLE
) ENGINE = InnoDB;
INSERT IGNORE INTO sqlq_settings (id) VALUES (1);

-- Running totals of outcomes, noted each minute for a day. Row -1, in an upgraded database, has what sqlq_totals adds to the
-- tasks' figures. Row 0 is unused, but the driver of 0.2.0 checks for it.
CREATE TABLE IF NOT EXISTS sqlq_samples (
    taken_at    BIGINT PRIMARY KEY,  -- seconds since 1970
    finished    BIGINT NOT NULL DEFAULT 0,
    retried     BIGINT NOT NULL DEFAULT 0,
    failed      BIGINT NOT NULL DEFAULT 0,
    oldest_wait DOUBLE
) ENGINE = InnoDB;
INSERT IGNORE INTO sqlq_samples (taken_at) VALUES (0);

-- Attempts that have ended. A worker's call adds a row for each group of like ones, so workers share no counter, and
-- sqlq_dispatch folds the rows into sqlq_task_stats.
CREATE TABLE IF NOT EXISTS sqlq_tallies (
    id           BIGINT AUTO_INCREMENT PRIMARY KEY,
    taken_at     BIGINT NOT NULL,      -- seconds since 1970
    jobs         INT NOT NULL,
    run_bucket   BIGINT NOT NULL,      -- milliseconds, rounded down to one significant digit
    wait_bucket  BIGINT NOT NULL,
    run_seconds  DOUBLE NOT NULL,      -- of all the jobs together
    wait_seconds DOUBLE NOT NULL,
    task         VARBINARY(255) NOT NULL,
    outcome      VARCHAR(10) NOT NULL  -- 'finished', 'retried' or 'failed'
) ENGINE = InnoDB CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

-- Histograms of each task's run times and waits, for each period of each of the lengths in sqlq_grains.
CREATE TABLE IF NOT EXISTS sqlq_task_stats (
    grain     INT,              -- the seconds in a period, or 0 for all time
    period_at BIGINT,           -- its start, in seconds since 1970
    task      VARBINARY(255),
    measure   VARCHAR(10),      -- an outcome, for its run times, or 'wait'
    bucket    BIGINT,
    jobs      BIGINT NOT NULL,
    seconds   DOUBLE NOT NULL,  -- of all the jobs together
    shortest  DOUBLE NOT NULL,
    longest   DOUBLE NOT NULL,
    PRIMARY KEY (grain, period_at, task, measure, bucket)
) ENGINE = InnoDB CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

-- The processes that crashed or were given up for dead in the last day.
CREATE TABLE IF NOT EXISTS sqlq_deaths (
    id           BIGINT AUTO_INCREMENT PRIMARY KEY,
    process_id   BIGINT NOT NULL,
    heartbeat_at DATETIME(6) NOT NULL,
    noticed_at   DATETIME(6) NOT NULL,
    released     INT NOT NULL,  -- the jobs that it held
    pid          INT,
    kind         TEXT NOT NULL,
    hostname     TEXT
) ENGINE = InnoDB CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

-- The dashboard's forms that were sent in the last day, so that each acts once, whichever web process gets it.
CREATE TABLE IF NOT EXISTS sqlq_forms (
    form_key VARBINARY(255),
    used_at  DATETIME(6) NOT NULL,
    uses     INT NOT NULL,
    reply    TEXT,  -- null until the action has ended
    PRIMARY KEY (form_key)
) ENGINE = InnoDB CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

-- The last 10,000 changes that commands and the dashboard made.
CREATE TABLE IF NOT EXISTS sqlq_changes (
    id         BIGINT AUTO_INCREMENT PRIMARY KEY,
    changed_at DATETIME(6) NOT NULL,
    jobs       BIGINT,                 -- null for a change that is not made to jobs
    who        VARCHAR(255) NOT NULL,
    source     VARCHAR(255) NOT NULL,  -- the program, and where it ran or was called from
    what       TEXT NOT NULL
) ENGINE = InnoDB CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

-- Recurring tasks. A configured one is active while a scheduler lists it, and keeps its cursor afterwards.
CREATE TABLE IF NOT EXISTS sqlq_schedules (
    name        VARBINARY(255) PRIMARY KEY,
    `stored`    BOOLEAN NOT NULL,      -- added at run time, not configured
    schedule    VARBINARY(255) NOT NULL,
    task        VARBINARY(255) NOT NULL,
    args        MEDIUMTEXT,
    options     MEDIUMTEXT,
    catch_up    DOUBLE,                -- how late a missed tick may still run; null for no bound
    cursor_at   DATETIME(6) NOT NULL,  -- ticks up to here are done with
    last_run_at DATETIME(6),
    last_job_id BIGINT,
    next_at     BIGINT NOT NULL DEFAULT 0,  -- when a scheduler must next look at a stored one, in seconds since 1970
    KEY to_tick (`stored`, next_at)
) ENGINE = InnoDB CHARSET = utf8mb4 COLLATE = utf8mb4_bin;
