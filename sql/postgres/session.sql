-- The statements that a driver runs around the operations, to connect and to open transactions.
-- Locks: none.

-- statement: describe
-- A pooler answers for another backend than the one that it named at connection.
-- The last column is the time after which the user's own settings would end a call, if they do.
-- A standby refuses every query at SERIALIZABLE, which may be the user's default.
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
SELECT pg_backend_pid(), current_setting('default_transaction_isolation') = 'read committed',
       date_part('epoch', least(nullif(current_setting('statement_timeout'), '0')::interval,
                                nullif(current_setting('lock_timeout'), '0')::interval));
-- statement: is_read_only
-- This holds on a standby, and under default_transaction_read_only.
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
SELECT current_setting('transaction_read_only') = 'on';
-- statement: set_up
-- Our own transactions are never prepared for a two-phase commit, so they may wake workers on any server.
SET sqlq.wake = on;
-- Times are read as seconds, which a lower setting would round.
SET extra_float_digits = 1;
-- The driver gives each call a deadline of its own.
SET statement_timeout = 0;
SET lock_timeout = 0;
SET SESSION CHARACTERISTICS AS TRANSACTION ISOLATION LEVEL READ COMMITTED;
-- statement: set_up_transaction
-- Behind a pooler, this stands in for set_up.
SET LOCAL statement_timeout = 0;
SET LOCAL lock_timeout = 0;
-- A host that vanishes before its COMMIT must not keep its locks.
SET LOCAL idle_in_transaction_session_timeout = '30s';
-- statement: listen
LISTEN sqlq;
-- statement: notify
NOTIFY sqlq;
-- statement: begin
BEGIN ISOLATION LEVEL READ COMMITTED;
-- statement: identify
-- Unlike a host or a database's alias, these are the same through any pooler. Every user may read them.
-- The last tells apart servers that were set up alike. A standby leaves it out, as a proxy may send this query to one.
SELECT current_database()::text, to_regclass('sqlq_job_rows')::oid::bigint,
       CASE WHEN NOT pg_is_in_recovery() THEN date_part('epoch', pg_postmaster_start_time())::numeric::text END;
-- statement: guard
-- The application may change its connection's search_path at any time. With this, a call does nothing in another queue.
WHERE to_regclass('sqlq_job_rows')::oid = {table};
