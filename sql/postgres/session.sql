-- The statements that a driver runs around the operations: connecting, transactions and migrating.
-- Locks: migrate_begin waits for any other migration of this database, until its transaction ends.

-- statement: describe
-- A pooler answers for another backend than the one that it named at connection.
SELECT pg_backend_pid(), current_setting('default_transaction_isolation') = 'read committed';
-- statement: read_committed
SET SESSION CHARACTERISTICS AS TRANSACTION ISOLATION LEVEL READ COMMITTED;
-- statement: limit_idling
-- A host that vanishes before its COMMIT must not keep its locks.
SET LOCAL idle_in_transaction_session_timeout = '30s';
-- statement: listen
LISTEN sqlq;
-- statement: begin
BEGIN ISOLATION LEVEL READ COMMITTED;
-- statement: unfit
SELECT CASE WHEN current_setting('server_version_num')::integer < 140000
                THEN 'PostgreSQL 14 or later is needed, and this server is ' || current_setting('server_version')
            WHEN current_setting('server_encoding') <> 'UTF8'
                THEN 'the database must be encoded in UTF8, not ' || current_setting('server_encoding')
            WHEN current_schema() IS NULL THEN 'no schema on the search_path exists' END;
-- statement: migrate_begin
BEGIN ISOLATION LEVEL READ COMMITTED;
SET LOCAL client_min_messages = warning;
SET LOCAL check_function_bodies = off;  -- so that routines load in any order
DO $$ BEGIN
    PERFORM pg_advisory_xact_lock(hashtext('sqlq migrate'));
    -- Routines record this path, so that a caller's temporary tables can't stand in for the queue's.
    PERFORM set_config('search_path', quote_ident(current_schema()) || ', pg_temp', true);
    PERFORM set_config('sqlq.routines_before', ARRAY(SELECT oid FROM pg_proc WHERE starts_with(proname, 'sqlq_'))::text, true);
END $$;
-- statement: read_ledger
SELECT part, version FROM sqlq_ledger;
-- statement: write_ledger
INSERT INTO sqlq_ledger VALUES (:part, :version) ON CONFLICT (part) DO UPDATE SET version = excluded.version;
-- statement: migrate_end
-- New routines are open to everyone by default. The json forms of sqlq_add_job only call the text form.
DO $$
DECLARE
    v_routine regprocedure;
BEGIN
    FOR v_routine IN
        SELECT oid FROM pg_proc
        WHERE pronamespace = quote_ident(current_schema())::regnamespace AND starts_with(proname, 'sqlq_')
          AND oid <> ALL (current_setting('sqlq.routines_before')::oid[]) AND (proname <> 'sqlq_add_job' OR prosecdef)
    LOOP
        EXECUTE format('REVOKE ALL ON ROUTINE %s FROM PUBLIC', v_routine);
    END LOOP;
END $$;
COMMIT;
