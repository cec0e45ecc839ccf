-- From version 1 of the schema to version 2: each waiting job records the kind of its wait.
-- Locks: sqlq_job_rows for a moment. The index is built, and the rows are filled in, beside the running queue.
ALTER TABLE sqlq_job_rows ADD COLUMN IF NOT EXISTS wait_kind text COLLATE "C";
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
DROP FUNCTION IF EXISTS sqlq_finish, sqlq_gates, sqlq_pass_turn, sqlq_release, sqlq_report, sqlq_settle, sqlq_start, sqlq_sweep;
DELETE FROM sqlq_ledger WHERE part LIKE '%.sql';
