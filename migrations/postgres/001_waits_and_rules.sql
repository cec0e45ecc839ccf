-- From version 1 of the schema to version 2: waiting jobs record the kind of their wait, rules belong to releases, and jobs
-- can have parents, batches, turns, a debounce, a fair key, an expiry, steps, signals and tokens.
-- Run times, deaths and the forms that the dashboard has acted on are stored too.
-- Locks: each altered table for a moment. The index is built, and the rows are filled in, beside the running queue.
ALTER TABLE sqlq_processes ADD COLUMN IF NOT EXISTS fingerprint text COLLATE "C", ADD COLUMN IF NOT EXISTS suspects text,
    ADD COLUMN IF NOT EXISTS fair_cursors jsonb, ADD COLUMN IF NOT EXISTS transactional jsonb;
ALTER TABLE sqlq_schedules ADD COLUMN IF NOT EXISTS next_at bigint NOT NULL DEFAULT 0;
CREATE INDEX sqlq_schedules_to_tick ON sqlq_schedules (next_at) WHERE stored;
ALTER TABLE sqlq_tasks ADD COLUMN IF NOT EXISTS key_rule text COLLATE "C",
    ADD COLUMN IF NOT EXISTS unique_argument text COLLATE "C", ADD COLUMN IF NOT EXISTS unique_position integer,
    ADD COLUMN IF NOT EXISTS limit_group text COLLATE "C",
    ADD COLUMN IF NOT EXISTS limit_argument text COLLATE "C",
    ADD COLUMN IF NOT EXISTS limit_position integer,
    ADD COLUMN IF NOT EXISTS rate_group text COLLATE "C",
    ADD COLUMN IF NOT EXISTS rate_argument text COLLATE "C",
    ADD COLUMN IF NOT EXISTS rate_position integer,
    ADD COLUMN IF NOT EXISTS limit_discards boolean, ADD COLUMN IF NOT EXISTS terms jsonb, ADD COLUMN IF NOT EXISTS positions jsonb;
ALTER TABLE sqlq_job_rows ADD COLUMN IF NOT EXISTS wait_kind text COLLATE "C",
    ADD COLUMN IF NOT EXISTS suspect_group integer, ADD COLUMN IF NOT EXISTS key_rule text COLLATE "C",
    ADD COLUMN IF NOT EXISTS freed_key text COLLATE "C", ADD COLUMN IF NOT EXISTS rate_gate text COLLATE "C",
    ADD COLUMN IF NOT EXISTS rate_until timestamptz, ADD COLUMN IF NOT EXISTS batch_id bigint,
    ADD COLUMN IF NOT EXISTS awaited_parents integer, ADD COLUMN IF NOT EXISTS is_watched boolean NOT NULL DEFAULT false,
    ADD COLUMN IF NOT EXISTS has_terms boolean NOT NULL DEFAULT false, ADD COLUMN IF NOT EXISTS awaits_turn boolean NOT NULL DEFAULT false,
    ADD COLUMN IF NOT EXISTS keeps_turn boolean NOT NULL DEFAULT false, ADD COLUMN IF NOT EXISTS fair_key text COLLATE "C" NOT NULL DEFAULT '',
    ADD COLUMN IF NOT EXISTS order_key text COLLATE "C", ADD COLUMN IF NOT EXISTS debounce_key text COLLATE "C",
    ADD COLUMN IF NOT EXISTS latest_id bigint, ADD COLUMN IF NOT EXISTS max_wait double precision,
    ADD COLUMN IF NOT EXISTS expires_at timestamptz, ADD COLUMN IF NOT EXISTS is_long boolean NOT NULL DEFAULT false,
    ADD COLUMN IF NOT EXISTS run_time double precision, ADD COLUMN IF NOT EXISTS earlier_runs double precision;
ALTER TABLE sqlq_finished_rows ADD COLUMN IF NOT EXISTS batch_id bigint, ADD COLUMN IF NOT EXISTS run_time double precision,
    ALTER COLUMN started_at DROP NOT NULL;
ALTER TABLE sqlq_slots ADD COLUMN IF NOT EXISTS places integer NOT NULL DEFAULT 1;
CREATE TABLE IF NOT EXISTS sqlq_unknown_tasks (
    process_id bigint,
    task       text COLLATE "C",
    queue      text COLLATE "C" NOT NULL,
    priority   integer NOT NULL,
    PRIMARY KEY (process_id, task)
);
CREATE TABLE IF NOT EXISTS sqlq_declarations (
    subject       text COLLATE "C",
    name          text COLLATE "C",
    fingerprint   text COLLATE "C",
    release_order bigint NOT NULL,
    body          text NOT NULL,
    app           text COLLATE "C",
    awaited_until timestamptz,
    in_force      boolean NOT NULL DEFAULT false,
    PRIMARY KEY (subject, name, fingerprint)
);
CREATE TABLE IF NOT EXISTS sqlq_tallies (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    taken_at     bigint NOT NULL,
    jobs         integer NOT NULL,
    run_bucket   bigint NOT NULL,
    wait_bucket  bigint NOT NULL,
    run_seconds  double precision NOT NULL,
    wait_seconds double precision NOT NULL,
    task         text COLLATE "C" NOT NULL,
    outcome      text COLLATE "C" NOT NULL
) WITH (
    autovacuum_vacuum_scale_factor = 0,
    autovacuum_vacuum_threshold = 5000,
    vacuum_index_cleanup = on,
    vacuum_truncate = off
);
CREATE TABLE IF NOT EXISTS sqlq_task_stats (
    grain     integer,
    period_at bigint,
    task      text COLLATE "C",
    measure   text COLLATE "C",
    bucket    bigint,
    jobs      bigint NOT NULL,
    seconds   double precision NOT NULL,
    shortest  double precision NOT NULL,
    longest   double precision NOT NULL,
    PRIMARY KEY (grain, period_at, task, measure, bucket)
) WITH (fillfactor = 70, vacuum_truncate = off);
CREATE TABLE IF NOT EXISTS sqlq_deaths (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    process_id   bigint NOT NULL,
    heartbeat_at timestamptz NOT NULL,
    noticed_at   timestamptz NOT NULL,
    released     integer NOT NULL,
    pid          integer,
    kind         text NOT NULL,
    hostname     text
);
CREATE TABLE IF NOT EXISTS sqlq_forms (
    form_key text COLLATE "C",
    used_at  timestamptz NOT NULL,
    uses     integer NOT NULL,
    reply    text,
    PRIMARY KEY (form_key)
);
CREATE TABLE IF NOT EXISTS sqlq_edges (
    job_id    bigint,
    parent_id bigint NOT NULL,
    position  integer,
    run_when  text COLLATE "C" NOT NULL,
    PRIMARY KEY (job_id, position)
);
CREATE INDEX sqlq_edges_by_parent ON sqlq_edges (parent_id);
CREATE TABLE IF NOT EXISTS sqlq_verdicts (
    job_id         bigint PRIMARY KEY,
    last_dependent bigint NOT NULL,
    state          text COLLATE "C" NOT NULL,
    result         text,
    error          text
);
CREATE TABLE IF NOT EXISTS sqlq_members (
    batch_id bigint,
    job_id   bigint,
    PRIMARY KEY (batch_id, job_id)
);
CREATE TABLE IF NOT EXISTS sqlq_batch_counts (
    id        bigint PRIMARY KEY,
    total     bigint NOT NULL DEFAULT 0,
    finished  bigint NOT NULL DEFAULT 0,
    failed    bigint NOT NULL DEFAULT 0,
    cancelled bigint NOT NULL DEFAULT 0
);
CREATE TABLE IF NOT EXISTS sqlq_batch_locks (
    id       bigint PRIMARY KEY,
    outer_id bigint,
    is_open  boolean NOT NULL DEFAULT true
);
CREATE TABLE IF NOT EXISTS sqlq_terms (
    job_id        bigint PRIMARY KEY,
    place         bigint NOT NULL,
    place_offset  integer NOT NULL DEFAULT 0,
    expires_at    timestamptz,
    order_key     text COLLATE "C",
    debounce_line text COLLATE "C"
) WITH (
    autovacuum_vacuum_scale_factor = 0,
    autovacuum_vacuum_threshold = 5000,
    vacuum_index_cleanup = on,
    vacuum_truncate = off
);
CREATE INDEX sqlq_terms_in_order ON sqlq_terms (order_key, place, place_offset) WHERE order_key IS NOT NULL;
CREATE INDEX sqlq_terms_to_merge ON sqlq_terms (debounce_line) WHERE debounce_line IS NOT NULL;
CREATE INDEX sqlq_terms_to_expire ON sqlq_terms (expires_at) WHERE expires_at IS NOT NULL;
CREATE TABLE IF NOT EXISTS sqlq_aliases (
    id     bigint PRIMARY KEY,
    job_id bigint NOT NULL
);
CREATE INDEX sqlq_aliases_by_job ON sqlq_aliases (job_id);
CREATE TABLE IF NOT EXISTS sqlq_fairness (
    id      integer PRIMARY KEY CHECK (id = 1),
    is_used boolean NOT NULL DEFAULT false,
    cursors jsonb
);
INSERT INTO sqlq_fairness (id) VALUES (1) ON CONFLICT DO NOTHING;
CREATE TABLE IF NOT EXISTS sqlq_long_jobs (
    job_id         bigint PRIMARY KEY,
    steps          integer NOT NULL DEFAULT 0,
    step_bytes     bigint NOT NULL DEFAULT 0,
    expires_at     timestamptz,
    checkpoint_at  timestamptz,
    checkpoint_by  bigint,
    checkpoint_seq bigint,
    checkpoint     text,
    outcome        text
) WITH (fillfactor = 50, vacuum_truncate = off);
CREATE TABLE IF NOT EXISTS sqlq_steps (
    job_id    bigint,
    stored_at timestamptz NOT NULL,
    due_at    timestamptz,
    position  integer NOT NULL,
    name      text COLLATE "C",
    kind      text COLLATE "C" NOT NULL,
    state     text COLLATE "C" NOT NULL,
    value     text,
    PRIMARY KEY (job_id, name)
) WITH (vacuum_truncate = off);
CREATE TABLE IF NOT EXISTS sqlq_signals (
    id      bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    job_id  bigint NOT NULL,
    sent_at timestamptz NOT NULL,
    name    text COLLATE "C" NOT NULL,
    payload text NOT NULL
) WITH (vacuum_truncate = off);
CREATE INDEX sqlq_signals_by_job ON sqlq_signals (job_id, name);
CREATE TABLE IF NOT EXISTS sqlq_tokens (
    job_id       bigint PRIMARY KEY,
    process_id   bigint NOT NULL,
    is_completed boolean NOT NULL DEFAULT false,
    result       text
) WITH (
    fillfactor = 50,
    autovacuum_vacuum_scale_factor = 0,
    autovacuum_vacuum_threshold = 1000,
    vacuum_index_cleanup = on,
    vacuum_truncate = off
);
CREATE TABLE IF NOT EXISTS sqlq_notes (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    subject_id bigint NOT NULL DEFAULT 0,
    due_at     timestamptz NOT NULL DEFAULT 'epoch',
    after_id   bigint NOT NULL DEFAULT 0,
    tries      integer NOT NULL DEFAULT 0,
    total      integer NOT NULL DEFAULT 0,
    finished   integer NOT NULL DEFAULT 0,
    failed     integer NOT NULL DEFAULT 0,
    cancelled  integer NOT NULL DEFAULT 0,
    kind       text COLLATE "C" NOT NULL,
    line       text COLLATE "C"
) WITH (
    autovacuum_vacuum_scale_factor = 0,
    autovacuum_vacuum_threshold = 1000,
    vacuum_index_cleanup = on,
    vacuum_truncate = off
);
CREATE INDEX sqlq_notes_to_follow ON sqlq_notes (due_at);
CREATE INDEX sqlq_notes_by_subject ON sqlq_notes (subject_id);
CREATE INDEX sqlq_jobs_by_wait ON sqlq_job_rows (wait_kind, waits_on) WHERE wait_kind IS NOT NULL;
-- The old routines need the old index, so this one takes its name only once they are gone.
CREATE INDEX sqlq_jobs_to_claim_next ON sqlq_job_rows (queue, priority, fair_key, id) WHERE state = 'ready';

-- statement: rows
DO $$
DECLARE
    v_after_id bigint := 0;
    v_last_id bigint;
BEGIN
    LOOP
        PERFORM set_config('lock_timeout', '500ms', true), set_config('enable_seqscan', 'off', true);
        SELECT max(id) INTO v_last_id FROM (SELECT id FROM sqlq_job_rows WHERE id > v_after_id ORDER BY id LIMIT 5000) page;
        EXIT WHEN v_last_id IS NULL;
        UPDATE sqlq_job_rows SET wait_kind = CASE waits_on WHEN 'empty worker' THEN 'suspect' ELSE split_part(waits_on, ':', 1) END
        WHERE id > v_after_id AND id <= v_last_id AND (wait_kind IS NULL) <> (waits_on IS NULL);
        v_after_id := v_last_id;
        COMMIT;
        SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
    END LOOP;
END $$;

-- statement: retired
DROP FUNCTION IF EXISTS sqlq_acquire, sqlq_admit, sqlq_candidates, sqlq_claim, sqlq_claim_suspect, sqlq_dead_entries_read,
    sqlq_finish, sqlq_floor, sqlq_gates, sqlq_lock_gate, sqlq_lock_unique_key, sqlq_next_suspect, sqlq_park, sqlq_pass_turn,
    sqlq_promote, sqlq_release, sqlq_report, sqlq_settle, sqlq_start, sqlq_sweep;
DROP TYPE IF EXISTS sqlq_admission, sqlq_gate;
ALTER TABLE sqlq_processes DROP COLUMN IF EXISTS dead_entries, DROP COLUMN IF EXISTS floor_id, DROP COLUMN IF EXISTS floor_until;
DO $$
BEGIN
    IF to_regclass('sqlq_jobs_to_claim_next') IS NOT NULL THEN
        LOCK TABLE sqlq_job_rows;
        DROP INDEX IF EXISTS sqlq_jobs_to_claim;
        ALTER INDEX sqlq_jobs_to_claim_next RENAME TO sqlq_jobs_to_claim;
    END IF;
END $$;
DELETE FROM sqlq_ledger WHERE part LIKE '%.sql';
