-- The statements that a driver runs around the operations, to connect and to open transactions.
-- Locks: begin waits for the write lock.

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
