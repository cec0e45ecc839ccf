-- The statements that a driver runs around the operations, to connect and to open transactions.
-- Locks: none.

-- statement: describe
-- A pooler answers for another backend than the one that it named at connection.
-- A standby refuses every query at SERIALIZABLE, which may be the user's default.
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
SELECT pg_backend_pid(), current_setting('default_transaction_isolation') = 'read committed';
-- statement: is_read_only
-- This holds on a standby, and under default_transaction_read_only.
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
SELECT current_setting('transaction_read_only') = 'on';
-- statement: set_up
-- Our own transactions are never prepared for a two-phase commit, so they may wake workers on any server.
SET sqlq.wake = on;
-- Times are read as seconds, which a lower setting would round.
SET extra_float_digits = 1;
SET SESSION CHARACTERISTICS AS TRANSACTION ISOLATION LEVEL READ COMMITTED;
-- statement: limit_idling
-- A host that vanishes before its COMMIT must not keep its locks.
SET LOCAL idle_in_transaction_session_timeout = '30s';
-- statement: listen
LISTEN sqlq;
-- statement: begin
BEGIN ISOLATION LEVEL READ COMMITTED;
-- statement: identify
-- Unlike a host or a database's alias, these are the same through any pooler. Every user may read them.
SELECT current_database()::text, to_regclass('sqlq_job_rows')::oid::bigint;
