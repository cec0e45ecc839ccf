-- The statements that a driver runs around the operations, to connect and to open transactions.
-- Locks: none.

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
