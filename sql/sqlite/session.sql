-- The statements that a driver runs around the operations: connecting, transactions and migrating.
-- Locks: begin and migrate_begin wait for the write lock.

-- statement: connect
-- FULL, because at NORMAL a power cut can undo a committed enqueue.
PRAGMA synchronous = FULL;
PRAGMA temp_store = MEMORY;
-- statement: use_wal
PRAGMA journal_mode = WAL;
-- statement: data_version
PRAGMA data_version;
-- statement: begin
BEGIN IMMEDIATE;
-- statement: unfit
SELECT 'SQLite 3.38 or later is needed, and this is ' || sqlite_version()
WHERE CAST(substr(sqlite_version(), 3) AS INTEGER) < 38;
-- statement: migrate_begin
BEGIN IMMEDIATE;
-- statement: read_ledger
SELECT part, version FROM sqlq_ledger;
-- statement: write_ledger
REPLACE INTO sqlq_ledger VALUES (:part, :version);
-- statement: migrate_end
COMMIT;
