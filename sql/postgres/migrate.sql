-- The statements with which `pysqlq migrate`, `check` and `uninstall` inspect and change an install. {name} is filled in as text.
-- Locks: take_lock keeps other migrations out until the connection closes. The rest wait for a lock only briefly.

-- statement: unfit
SELECT CASE WHEN current_setting('server_version_num')::integer < 140000
                THEN 'PostgreSQL 14 or later is needed, and this server is ' || current_setting('server_version')
            WHEN current_setting('server_encoding') <> 'UTF8'
                THEN 'the database must be encoded in UTF8, not ' || current_setting('server_encoding')
            WHEN current_schema() IS NULL THEN 'no schema on the search_path exists'
            ELSE (SELECT format('the queue is in the schema %s, but the search_path starts with %I; put %1$s first, '
                                'or leave it off the path to install a second queue', relnamespace::regnamespace, current_schema())
                  FROM pg_class WHERE oid = to_regclass('sqlq_job_rows')
                    AND relnamespace <> quote_ident(current_schema())::regnamespace) END;
-- statement: unfit_settings
-- Each row has a setting that the queue can't work under, and its value.
SELECT 'plpgsql.extra_errors', setting FROM current_setting('plpgsql.extra_errors', true) setting
WHERE setting ~* 'all|strict_multi_assignment';
-- statement: prepare
SET client_min_messages = warning;
-- statement: take_lock
-- It is only tried, because an index that another migration builds would wait for a statement that waits here.
SELECT pg_try_advisory_lock(hashtext('sqlq migrate'));
-- statement: take_lock_for_transaction
DO $$ BEGIN PERFORM pg_advisory_xact_lock(hashtext('sqlq migrate')); END $$;
-- statement: prepare_transaction
-- This is under the default deadlock_timeout, so in a deadlock the migration gives way, and not the application.
SET LOCAL lock_timeout = '500ms';
SET LOCAL statement_timeout = 0;
SET LOCAL idle_in_transaction_session_timeout = '10s';
SET LOCAL client_min_messages = warning;
SET LOCAL check_function_bodies = off;
DO $$ BEGIN
    -- Routines record this path, so that a caller's temporary tables can't stand in for the queue's.
    PERFORM set_config('search_path', quote_ident(current_schema()) || ', pg_temp', true);
    -- Enqueueing runs as the queue's owner, so whatever an administrator adds must belong to that owner too.
    PERFORM set_config('role', pg_get_userbyid(relowner), true) FROM pg_class
    WHERE oid = to_regclass('sqlq_job_rows')
      AND pg_has_role(relowner, 'USAGE') AND has_schema_privilege(relowner, relnamespace, 'CREATE');
END $$;
-- statement: settings_restorer
-- In the application's transaction, this gives the statement that will undo prepare_transaction.
SELECT 'SELECT ' || string_agg(format('set_config(%L, %L, true)', name, current_setting(name)), ', ')
FROM unnest(ARRAY['role', 'search_path', 'lock_timeout', 'idle_in_transaction_session_timeout', 'client_min_messages',
                  'statement_timeout', 'check_function_bodies']) name;
-- statement: lock_tables
-- The first lock holds up only vacuum, which gives way to it after a second.
SET LOCAL lock_timeout = '3s';
LOCK TABLE {tables} IN SHARE UPDATE EXCLUSIVE MODE;
SET LOCAL lock_timeout = '500ms';
LOCK TABLE {tables} IN ACCESS EXCLUSIVE MODE;
-- statement: expect_version
DO $$ BEGIN
    IF (SELECT max(version::integer) FROM sqlq_ledger WHERE part LIKE 'schema%') NOT BETWEEN {low} AND {high} THEN
        RAISE EXCEPTION 'sqlq: this script is not for the schema version that this database has';
    END IF;
END $$;
-- statement: read_ledger
SELECT part, version FROM sqlq_ledger;
-- statement: write_ledger
INSERT INTO sqlq_ledger (part, version) VALUES {rows} ON CONFLICT (part) DO UPDATE SET version = excluded.version;
-- statement: delete_from_ledger
DELETE FROM sqlq_ledger WHERE part IN ({parts});
-- statement: inventory
-- Each row has an object's sort and name, its definition, how to name it in DROP, and whether it can be used.
WITH home AS (
    SELECT oid, nspname FROM pg_namespace
    WHERE oid = coalesce((SELECT relnamespace FROM pg_class WHERE oid = to_regclass('sqlq_ledger')),
                         quote_ident(current_schema())::regnamespace)
), relations AS (
    SELECT c.oid, c.relname::text, c.relkind FROM pg_class c, home WHERE relnamespace = home.oid AND starts_with(relname, 'sqlq_')
)
SELECT CASE relkind WHEN 'v' THEN 'view' WHEN 'i' THEN 'index' WHEN 'S' THEN 'sequence' WHEN 'c' THEN 'type' ELSE 'table' END,
       relname, NULL, quote_ident(relname), NOT EXISTS (SELECT FROM pg_index WHERE indexrelid = r.oid AND NOT indisvalid)
FROM relations r
UNION ALL
SELECT 'column', relname || '.' || attname, NULL, NULL, true FROM relations r JOIN pg_attribute ON attrelid = r.oid
WHERE relkind = 'r' AND attnum > 0 AND NOT attisdropped
UNION ALL
SELECT 'primary key', relname, NULL, NULL, true FROM relations r JOIN pg_index ON indrelid = r.oid WHERE indisprimary
UNION ALL
-- After its schema is renamed, a routine still looks for the tables under the old name.
SELECT CASE prokind WHEN 'p' THEN 'procedure' ELSE 'function' END, proname, prosrc, p.oid::regprocedure::text, NOT EXISTS (
           SELECT FROM unnest(proconfig) setting
           WHERE starts_with(setting, 'search_path=') AND setting <> 'search_path=' || quote_ident(nspname) || ', pg_temp')
FROM pg_proc p, home WHERE pronamespace = home.oid AND starts_with(proname, 'sqlq_');
-- statement: missing_rows
SELECT 'sqlq_settings' WHERE NOT EXISTS (SELECT 1 FROM sqlq_settings)
UNION ALL SELECT 'sqlq_samples' WHERE NOT EXISTS (SELECT 1 FROM sqlq_samples WHERE taken_at = 0)
UNION ALL SELECT 'sqlq_gate_locks' WHERE (SELECT count(*) FROM sqlq_gate_locks) < 4096;
-- statement: note_existing
DO $$ BEGIN
    PERFORM set_config('sqlq.existing', coalesce(array_agg(oid), ARRAY[]::oid[])::text, true) FROM pg_class WHERE starts_with(relname, 'sqlq_');
END $$;
-- statement: close_new
-- Supabase's default privileges give everything new to the roles of its public API. What was granted since is left alone.
DO $$
DECLARE
    v_statement text;
BEGIN
    FOR v_statement IN
        SELECT format('REVOKE ALL ON %s FROM %I', c.oid::regclass, r.rolname) FROM pg_class c, pg_roles r
        WHERE relnamespace = quote_ident(current_schema())::regnamespace AND starts_with(relname, 'sqlq_') AND relacl IS NOT NULL
          AND c.oid <> ALL (current_setting('sqlq.existing')::oid[]) AND r.rolname IN ('anon', 'authenticated') AND r.oid <> relowner
    LOOP
        EXECUTE v_statement;
    END LOOP;
END $$;
-- statement: before_routines
-- CREATE OR REPLACE keeps a routine's grants and lets its calls run on, but can't change its parameters or its result.
-- This drops what a script could not replace, and gives each new routine the grants of its namesakes and of sqlq_work.
CREATE PROCEDURE sqlq_load_routines(p_names name[], p_script text) LANGUAGE plpgsql AS $$
DECLARE
    v_schema constant oid := quote_ident(current_schema())::regnamespace;
    v_public constant text := (  -- close_new says why these two count as the public.
        SELECT concat_ws(', ', 'PUBLIC', string_agg(rolname, ', ')) FROM pg_roles WHERE rolname IN ('anon', 'authenticated') AND rolname <> current_user);
    v_old_ids oid[];
    v_old_rows tid[];
    v_grantees text;
    v_routine regprocedure;
BEGIN
    SELECT coalesce(array_agg(oid), '{}'), array_agg(ctid) INTO v_old_ids, v_old_rows
    FROM pg_proc WHERE pronamespace = v_schema AND proname = ANY (p_names);
    SELECT string_agg(DISTINCT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END, ', ') INTO v_grantees
    FROM pg_proc, aclexplode(coalesce(proacl, acldefault('f', proowner)))
    WHERE pronamespace = v_schema AND proname = ANY (p_names || 'sqlq_work'::name)
      AND (grantee <> 0 OR prosecdef OR proname = 'sqlq_work');  -- Elsewhere PUBLIC is only what a routine starts with.

    BEGIN
        EXECUTE p_script;
    EXCEPTION WHEN invalid_function_definition OR wrong_object_type THEN
        EXECUTE 'DROP ROUTINE ' || array_to_string(v_old_ids::regprocedure[], ', ');
        EXECUTE p_script;
    END;
    FOR v_routine IN SELECT oid FROM pg_proc WHERE oid = ANY (v_old_ids) AND ctid = ANY (v_old_rows) LOOP
        EXECUTE format('DROP ROUTINE %s', v_routine);
    END LOOP;
    FOR v_routine IN
        SELECT oid FROM pg_proc
        WHERE pronamespace = v_schema AND proname = ANY (p_names) AND oid <> ALL (v_old_ids)
          -- The json forms of these stay open to everyone, since all they do is call the guarded text forms.
          AND (proname NOT IN ('sqlq_add_job', 'sqlq_signal') OR prosecdef)
    LOOP
        EXECUTE format('REVOKE ALL ON ROUTINE %s FROM %s', v_routine, v_public);
        CONTINUE WHEN v_grantees IS NULL;
        EXECUTE format('GRANT EXECUTE ON ROUTINE %s TO %s', v_routine, v_grantees);
    END LOOP;
END $$;
-- statement: load_routines
CALL sqlq_load_routines(ARRAY[{names}], $file$
{script}
$file$);
-- statement: after_routines
DROP PROCEDURE sqlq_load_routines;
-- Workers take this lock first, so none is midway through a call when the new routines take over.
LOCK TABLE sqlq_processes IN EXCLUSIVE MODE;
-- statement: label
/* sqlq migrate */
-- statement: blockers
-- The migration is found by its label, as behind a pooler it has no backend of its own.
SELECT DISTINCT format('the transaction of process %s (%s)', b.pid, concat_ws(', ',
           'user ' || b.usename, 'application "' || nullif(b.application_name, '') || '"', b.state,
           'open for ' || round(date_part('epoch', clock_timestamp() - b.xact_start)) || ' s'))
FROM pg_stat_activity m JOIN pg_stat_activity b ON b.pid = ANY (pg_blocking_pids(m.pid))
WHERE m.datname = current_database() AND starts_with(m.query, '/* sqlq migrate */') AND m.wait_event_type = 'Lock';
-- statement: live_processes
-- This needs no routine, so it suits any release, and an install that is half removed.
SELECT id, kind, hostname, pid FROM sqlq_processes WHERE date_part('epoch', clock_timestamp() - heartbeat_at) <= alive_threshold
ORDER BY supervisor_id IS NOT NULL, id;
-- statement: count_unended
SELECT count(*) FROM sqlq_job_rows WHERE state IN ('scheduled', 'ready', 'blocked', 'claimed');
-- statement: dependents
-- Each row has the sort and the name of something that may use the queue, and text that names what it uses.
WITH home AS (SELECT oid, nspname FROM pg_namespace WHERE nspname = current_schema()), used (class, id, name) AS (
    SELECT 'pg_class'::regclass, c.oid, relname FROM pg_class c, home WHERE relnamespace = home.oid AND starts_with(relname, 'sqlq_')
    UNION ALL SELECT 'pg_proc'::regclass, p.oid, proname FROM pg_proc p, home WHERE pronamespace = home.oid AND starts_with(proname, 'sqlq_')
    UNION ALL SELECT 'pg_type'::regclass, t.oid, typname FROM pg_type t, home WHERE typnamespace = home.oid AND starts_with(typname, 'sqlq_')
), depending AS (  -- A rule stands for its view, and a constraint or a default for its table.
    SELECT used.name, CASE WHEN owner IS NULL THEN d.classid ELSE 'pg_class'::regclass END AS class, coalesce(owner, d.objid) AS id
    FROM used JOIN pg_depend d ON (d.refclassid, d.refobjid) = (used.class, used.id) AND d.deptype = 'n', LATERAL (SELECT CASE d.classid
        WHEN 'pg_rewrite'::regclass THEN (SELECT ev_class FROM pg_rewrite WHERE oid = d.objid)
        WHEN 'pg_constraint'::regclass THEN (SELECT nullif(conrelid, 0) FROM pg_constraint WHERE oid = d.objid)
        WHEN 'pg_attrdef'::regclass THEN (SELECT adrelid FROM pg_attrdef WHERE oid = d.objid) END AS owner) part
)
SELECT o.type, coalesce((SELECT name::text FROM used WHERE (class, id) = (d.class, d.id)), o.identity), d.name::text
FROM depending d, pg_identify_object(d.class, d.id, 0) o
UNION ALL
-- The server does not know what a function's body names. A bare name may be that of another schema's queue.
SELECT 'trigger', format('%I on %s', tgname, (pg_identify_object('pg_class'::regclass, c.oid, 0)).identity), concat_ws(' ',
           CASE c.relnamespace WHEN home.oid THEN relname END, (
               SELECT string_agg(named[2], ' ') FROM regexp_matches(lower(regexp_replace(prosrc, '--.*|"', '', 'gn')), '(?:(\w+)\.)?\m(sqlq_\w+)', 'g') named
               WHERE coalesce(named[1] = lower(home.nspname), NOT EXISTS (
                   SELECT FROM pg_class WHERE relname = 'sqlq_job_rows' AND relnamespace = c.relnamespace AND relnamespace <> home.oid))))
FROM home, pg_trigger t JOIN pg_class c ON c.oid = tgrelid JOIN pg_proc p ON p.oid = tgfoid WHERE NOT tgisinternal;
