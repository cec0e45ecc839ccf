-- From version 1 of the schema to version 2: waiting jobs record the kind of their wait, and rules belong to releases.
-- Locks: each altered table for a moment. The index is built, and the rows are filled in, beside the running queue.
ALTER TABLE sqlq_processes ADD COLUMN IF NOT EXISTS fingerprint text COLLATE "C", ADD COLUMN IF NOT EXISTS suspects text;
ALTER TABLE sqlq_tasks ADD COLUMN IF NOT EXISTS key_rule text COLLATE "C",
    ADD COLUMN IF NOT EXISTS unique_argument text COLLATE "C", ADD COLUMN IF NOT EXISTS unique_position integer,
    ADD COLUMN IF NOT EXISTS limit_group text COLLATE "C",
    ADD COLUMN IF NOT EXISTS limit_argument text COLLATE "C",
    ADD COLUMN IF NOT EXISTS limit_position integer,
    ADD COLUMN IF NOT EXISTS rate_group text COLLATE "C",
    ADD COLUMN IF NOT EXISTS rate_argument text COLLATE "C",
    ADD COLUMN IF NOT EXISTS rate_position integer;
ALTER TABLE sqlq_job_rows ADD COLUMN IF NOT EXISTS wait_kind text COLLATE "C",
    ADD COLUMN IF NOT EXISTS suspect_group integer, ADD COLUMN IF NOT EXISTS key_rule text COLLATE "C";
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
CREATE INDEX sqlq_jobs_by_wait ON sqlq_job_rows (wait_kind, waits_on) WHERE wait_kind IS NOT NULL;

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
DROP FUNCTION IF EXISTS sqlq_candidates, sqlq_claim, sqlq_claim_suspect, sqlq_finish, sqlq_gates, sqlq_next_suspect,
    sqlq_pass_turn, sqlq_release, sqlq_report, sqlq_settle, sqlq_start, sqlq_sweep;
DELETE FROM sqlq_ledger WHERE part LIKE '%.sql';
