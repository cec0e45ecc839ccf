-- sqlq_list_holdbacks(min_seconds, min_transactions): up to 20 things that keep the database from removing dead rows, oldest
-- first. A row has kind, name, user_name, application, seconds, which is its age, and transactions. One is listed if it has
-- reached min_seconds or, where its age is null, min_transactions. No query's text is returned.
-- PostgreSQL: they hold back vacuum. kind is 'transaction', 'prepared transaction', 'replication slot' or 'standby'. name is
-- a process id, or the name of the prepared transaction or slot. seconds is null where the server does not say, as for
-- another user's session. transactions is how many have begun to write since. No query's text is even read.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_list_holdbacks(min_seconds double precision, min_transactions bigint)
RETURNS TABLE (kind text, name text, user_name text, application text, seconds double precision, transactions bigint)
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
#variable_conflict use_column
BEGIN
    PERFORM pg_stat_clear_snapshot();  -- Within a transaction, the server would repeat its first answer.
    RETURN QUERY
    WITH holders (kind, name, user_name, application, since, behind) AS (
        SELECT CASE WHEN sender.pid IS NULL THEN 'transaction' ELSE 'standby' END, a.pid::text, a.usename::text,
               nullif(a.application_name, ''), a.xact_start, greatest(age(a.backend_xid), age(a.backend_xmin))
        FROM pg_stat_activity a LEFT JOIN pg_stat_replication sender ON sender.pid = a.pid
        WHERE a.pid <> pg_backend_pid() AND a.usename IS NOT NULL AND a.pid NOT IN (SELECT pid FROM pg_stat_progress_vacuum)
          -- A transaction that has written counts in every database, and one that has only read counts in its own.
          AND (a.backend_xid IS NOT NULL OR a.datname = current_database() OR sender.pid IS NOT NULL)
          -- Every snapshot reaches back to the oldest open writer, so a brief query may only look old.
          AND (a.xact_start IS NOT NULL OR age(a.backend_xid) >= min_transactions OR NOT EXISTS (
              SELECT FROM pg_stat_activity writer WHERE writer.backend_xid = a.backend_xmin
              UNION ALL SELECT FROM pg_prepared_xacts writer WHERE writer.transaction = a.backend_xmin))
        UNION ALL
        SELECT 'prepared transaction', gid, owner::text, NULL, prepared, age(transaction) FROM pg_prepared_xacts
        UNION ALL
        -- A slot's catalog_xmin keeps only the system's own rows.
        SELECT 'replication slot', slot_name::text, NULL, NULL, NULL, age(slot.xmin) FROM pg_replication_slots slot
    )
    SELECT kind, name, user_name, application, date_part('epoch', clock_timestamp() - since), greatest(behind, 0)::bigint
    FROM holders
    WHERE behind IS NOT NULL
      AND coalesce(date_part('epoch', clock_timestamp() - since) >= min_seconds, behind >= min_transactions)
    ORDER BY behind DESC, since LIMIT 20;
EXCEPTION WHEN insufficient_privilege THEN
    RETURN;  -- Some hosts keep these views from ordinary users.
END $$;
