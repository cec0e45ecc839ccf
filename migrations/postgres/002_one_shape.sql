-- From version 2 of the schema to version 3: the dialects' routines share one shape, outcomes are counted only in the
-- tallies, a verdict says whether its job was skipped, and fair keys take turns at gates. Neither a signal nor a resumed job
-- reads all that its job has stored, and jobs can have children, joins, stored errors and progress. Limits and rates can be overridden.
-- Rows have generations.
-- Every table and column stays, since the driver of version 2 looks for them as it starts.
-- Locks: each altered table for a moment, one row of the ledger, and the new row. Indexes are built beside the running queue.
ALTER TABLE sqlq_processes ADD COLUMN IF NOT EXISTS workflows boolean NOT NULL DEFAULT false, ADD COLUMN IF NOT EXISTS jammed_at timestamptz,
    ADD COLUMN IF NOT EXISTS is_draining boolean NOT NULL DEFAULT false, ADD COLUMN IF NOT EXISTS has_calls boolean NOT NULL DEFAULT false;
ALTER TABLE sqlq_job_rows ADD COLUMN IF NOT EXISTS needs_workflows boolean NOT NULL DEFAULT false,
    ADD COLUMN IF NOT EXISTS was_held boolean NOT NULL DEFAULT false, ADD COLUMN IF NOT EXISTS cancelled_by text;
ALTER TABLE sqlq_long_jobs ADD COLUMN IF NOT EXISTS earlier_steps integer, ADD COLUMN IF NOT EXISTS awaited_join text COLLATE "C",
    ADD COLUMN IF NOT EXISTS progress text;
ALTER TABLE sqlq_verdicts ADD COLUMN IF NOT EXISTS was_skipped boolean NOT NULL DEFAULT false, ADD COLUMN IF NOT EXISTS batch text;
ALTER TABLE sqlq_signals ADD COLUMN IF NOT EXISTS number integer;
CREATE TABLE IF NOT EXISTS sqlq_changes (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    changed_at timestamptz NOT NULL,
    jobs       bigint,
    who        text NOT NULL,
    source     text NOT NULL,
    what       text NOT NULL
);
CREATE TABLE IF NOT EXISTS sqlq_joins (
    job_id    bigint,
    joined_id bigint,
    is_child  boolean,
    PRIMARY KEY (job_id, joined_id, is_child)
);
CREATE INDEX sqlq_joins_by_joined ON sqlq_joins (joined_id);
CREATE INDEX sqlq_signals_to_count ON sqlq_signals (job_id, number) WHERE number > 0;
CREATE INDEX sqlq_steps_in_order ON sqlq_steps (job_id, position) WHERE position > 0;
CREATE TABLE IF NOT EXISTS sqlq_gate_cursors (
    lock_id integer,
    number  bigint,
    cursors jsonb NOT NULL,
    PRIMARY KEY (lock_id, number)
) WITH (vacuum_truncate = off);

CREATE SEQUENCE IF NOT EXISTS sqlq_generation MINVALUE -1 START 0;
CREATE SEQUENCE IF NOT EXISTS sqlq_waste MINVALUE -9223372036854775807 START 0;
CREATE SEQUENCE IF NOT EXISTS sqlq_moving_since;
CREATE TABLE IF NOT EXISTS sqlq_calls (
    process_id   bigint,
    seq          bigint,
    called_at    timestamptz NOT NULL,
    fair_cursors jsonb,
    PRIMARY KEY (process_id, seq)
) WITH (vacuum_truncate = off);
DO $$ BEGIN
    CREATE TYPE sqlq_range AS (generation bigint, first_name text COLLATE "C", last_name text COLLATE "C", priority integer, id bigint);
EXCEPTION WHEN duplicate_object THEN
END $$;
CREATE TABLE IF NOT EXISTS sqlq_censuses (
    id           bigint PRIMARY KEY,
    generation   bigint NOT NULL,
    canary_id    bigint NOT NULL,
    taken_at     timestamptz NOT NULL,
    history_from timestamptz,
    is_settled   boolean NOT NULL,
    lists        jsonb NOT NULL,
    ranges       sqlq_range[] NOT NULL,
    writers      bigint[] NOT NULL,
    written      bigint[] NOT NULL
) WITH (vacuum_truncate = off);
CREATE TABLE IF NOT EXISTS sqlq_canaries (id bigint PRIMARY KEY);
-- The rows that are there get a constant, so that no table is rewritten.
ALTER TABLE sqlq_job_rows ADD COLUMN IF NOT EXISTS generation bigint NOT NULL DEFAULT 0,
    ALTER generation SET DEFAULT least(pg_current_xact_id()::text::bigint, greatest(pg_sequence_last_value('sqlq_generation'), 0));
ALTER TABLE sqlq_slots ADD COLUMN IF NOT EXISTS generation bigint NOT NULL DEFAULT 0,
    ALTER generation SET DEFAULT least(pg_current_xact_id()::text::bigint, greatest(pg_sequence_last_value('sqlq_generation'), 0));
ALTER TABLE sqlq_terms ADD COLUMN IF NOT EXISTS generation bigint NOT NULL DEFAULT 0,
    ALTER generation SET DEFAULT least(pg_current_xact_id()::text::bigint, greatest(pg_sequence_last_value('sqlq_generation'), 0));
ALTER TABLE sqlq_notes ADD COLUMN IF NOT EXISTS generation bigint NOT NULL DEFAULT 0,
    ALTER generation SET DEFAULT least(pg_current_xact_id()::text::bigint, greatest(pg_sequence_last_value('sqlq_generation'), 0));
ALTER TABLE sqlq_tallies ADD COLUMN IF NOT EXISTS generation bigint NOT NULL DEFAULT 0,
    ALTER generation SET DEFAULT least(pg_current_xact_id()::text::bigint, greatest(pg_sequence_last_value('sqlq_generation'), 0));
CREATE INDEX sqlq_tallies_to_fold ON sqlq_tallies (generation, id);
-- The old routines need the old indexes, so these take their names only once they are gone.
CREATE INDEX sqlq_jobs_to_claim_v3 ON sqlq_job_rows (generation, queue, priority, fair_key, id) WHERE state = 'ready';
CREATE INDEX sqlq_jobs_to_dispatch_v3 ON sqlq_job_rows (generation, due_at, id) WHERE due_at IS NOT NULL;
CREATE INDEX sqlq_jobs_to_promote_v3 ON sqlq_job_rows (waits_on, generation, queue, priority, fair_key, id) WHERE waits_on IS NOT NULL;
CREATE INDEX sqlq_jobs_by_wait_v3 ON sqlq_job_rows (wait_kind, generation, waits_on) WHERE wait_kind IS NOT NULL;
CREATE INDEX sqlq_slots_to_count_v3 ON sqlq_slots (generation, gate);
CREATE INDEX sqlq_slots_to_sweep_v3 ON sqlq_slots (generation, expires_at) WHERE expires_at IS NOT NULL;
CREATE INDEX sqlq_terms_in_order_v3 ON sqlq_terms (generation, order_key, place, place_offset) WHERE order_key IS NOT NULL;
CREATE INDEX sqlq_terms_to_merge_v3 ON sqlq_terms (generation, debounce_line) WHERE debounce_line IS NOT NULL;
CREATE INDEX sqlq_terms_to_expire_v3 ON sqlq_terms (generation, expires_at) WHERE expires_at IS NOT NULL;
CREATE INDEX sqlq_notes_to_follow_v3 ON sqlq_notes (generation, due_at);

ALTER TABLE sqlq_tasks
    ADD COLUMN IF NOT EXISTS current_name text COLLATE "C",
    ADD COLUMN IF NOT EXISTS is_stopped boolean NOT NULL DEFAULT false,
    ADD COLUMN IF NOT EXISTS is_overridden boolean NOT NULL DEFAULT false,
    ADD COLUMN IF NOT EXISTS declared_limit_to integer,
    ADD COLUMN IF NOT EXISTS declared_rate_to integer,
    ADD COLUMN IF NOT EXISTS declared_rate_per double precision;
CREATE TABLE IF NOT EXISTS sqlq_overrides (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    set_at       timestamptz NOT NULL,
    ends_at      timestamptz,
    due_at       timestamptz DEFAULT 'epoch',
    per          double precision,
    capacity     integer,
    layer        integer NOT NULL,
    looks        integer NOT NULL DEFAULT 0,
    kind         text COLLATE "C" NOT NULL,
    name         text COLLATE "C" NOT NULL,
    override_key text COLLATE "C",
    subject      text COLLATE "C" NOT NULL,
    gate         text COLLATE "C" NOT NULL
);
CREATE INDEX sqlq_overrides_by_gate ON sqlq_overrides (gate);
CREATE INDEX sqlq_overrides_by_subject ON sqlq_overrides (subject);
CREATE INDEX sqlq_overrides_to_apply ON sqlq_overrides (due_at, id) WHERE due_at IS NOT NULL;
CREATE TABLE IF NOT EXISTS sqlq_capacities (
    gate     text COLLATE "C" PRIMARY KEY,
    capacity integer NOT NULL,
    per      double precision
);

-- The driver of version 2 would read this row in place of "release", which is the only one that later drivers write.
DELETE FROM sqlq_ledger WHERE part = 'exact release';
-- Jobs that had been cancelled or had failed were kept for ever, so their time to be cleared counts from now.
INSERT INTO sqlq_ledger (part, version) VALUES ('upgraded at', floor(date_part('epoch', now()))::bigint) ON CONFLICT DO NOTHING;

-- Under Supabase's default privileges, version 2 left the queue open to the roles of its public API.
DO $$
DECLARE
    v_statement text;
BEGIN
    FOR v_statement IN
        SELECT format('REVOKE ALL ON %s FROM %I', target, rolname) FROM pg_roles r, (
            SELECT oid::regclass::text, relnamespace, relname, relowner FROM pg_class WHERE relacl IS NOT NULL
            UNION ALL SELECT 'ROUTINE ' || oid::regprocedure, pronamespace, proname, proowner FROM pg_proc WHERE proacl IS NOT NULL
        ) made (target, home, name, owner)
        WHERE home = quote_ident(current_schema())::regnamespace AND starts_with(name, 'sqlq_')
          AND rolname IN ('anon', 'authenticated') AND r.oid <> owner
    LOOP
        EXECUTE v_statement;
    END LOOP;
END $$;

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

-- statement: rows
-- Version 2 let two jobs of one debounce key run in any order, so each such key gets a note.
-- It also left a job that was retried by hand out of its key's line.
DO $$
BEGIN
    UPDATE sqlq_terms t SET debounce_line = length(j.task) || ':' || j.task || j.debounce_key
    FROM sqlq_job_rows j WHERE j.id = t.job_id AND t.debounce_line IS NULL AND j.debounce_key IS NOT NULL;
    COMMIT;
    INSERT INTO sqlq_notes (kind, line)
    SELECT 'debounce', debounce_line FROM sqlq_terms WHERE debounce_line IS NOT NULL GROUP BY debounce_line HAVING count(*) > 1;
END $$;

-- statement: retired
DROP FUNCTION IF EXISTS sqlq_apply_settlements;
DROP FUNCTION IF EXISTS sqlq_in_given_order;
DROP FUNCTION IF EXISTS sqlq_lock_candidates;
DROP FUNCTION IF EXISTS sqlq_parent_state;
DROP FUNCTION IF EXISTS sqlq_release_jobs;
DROP FUNCTION IF EXISTS sqlq_release_limits;
DROP FUNCTION IF EXISTS sqlq_release_lone_jobs;
DROP FUNCTION IF EXISTS sqlq_release_rates;
DROP FUNCTION IF EXISTS sqlq_save_step;
DROP FUNCTION IF EXISTS sqlq_scan_jobs;
DROP FUNCTION IF EXISTS sqlq_settle_long_jobs;
DROP FUNCTION IF EXISTS sqlq_summarize;
DROP FUNCTION IF EXISTS sqlq_tick;
DO $$
DECLARE
    v_name text;
BEGIN
    FOR v_name IN
        SELECT relname FROM pg_class
        WHERE relnamespace = quote_ident(current_schema())::regnamespace AND relkind = 'i' AND relname ~ '^sqlq_(jobs|slots|terms|notes)_.*_v3$'
    LOOP
        LOCK TABLE sqlq_processes, sqlq_job_rows, sqlq_slots, sqlq_terms, sqlq_notes;
        EXECUTE format('DROP INDEX IF EXISTS %1$I; ALTER INDEX %2$I RENAME TO %1$I', left(v_name, -3), v_name);
    END LOOP;
END $$;
