-- The statements that a driver runs around the operations, to connect and to open transactions.
-- Locks: begin and forget_statistics wait for the write lock.

-- statement: connect
-- FULL, because at NORMAL a power cut can undo a committed enqueue.
PRAGMA synchronous = FULL;
PRAGMA temp_store = MEMORY;
-- On macOS an ordinary sync leaves the data in the drive's cache. Other systems ignore this.
PRAGMA fullfsync = ON;
-- A WAL that has grown beside a long reader would otherwise keep its size. Past it, the driver makes a checkpoint.
PRAGMA journal_size_limit = 33554432;
-- statement: checkpoint_by_hand
-- Up to SQLite 3.51.2, a checkpoint can lose a commit if another connection starts the WAL afresh at that moment.
-- So there the driver makes all of them, since it takes the write lock first.
PRAGMA wal_autocheckpoint = 0;
PRAGMA journal_size_limit = 4194304;
-- statement: wal_limit
PRAGMA journal_size_limit;
-- statement: copy_wal
-- This waits for nobody. It answers whether it was blocked, the pages in the WAL, and those of them now in the database.
PRAGMA wal_checkpoint(PASSIVE);
-- statement: use_wal
PRAGMA journal_mode = WAL;
-- statement: data_version
PRAGMA data_version;
-- statement: schema_version
PRAGMA schema_version;
-- statement: statistics_tables
SELECT name FROM sqlite_schema WHERE name IN ('sqlite_stat1', 'sqlite_stat4');
-- statement: forget_statistics
-- A queue's statistics are always stale. From SQLite 3.46, those of a nearly empty one make every call read all jobs.
DELETE FROM {table} WHERE tbl GLOB 'sqlq_*';
-- statement: reload_schema
PRAGMA writable_schema = RESET;
-- statement: begin
BEGIN IMMEDIATE;
-- statement: database_files
-- This takes no lock, so it can't turn the application's transaction into one that has read before it writes.
PRAGMA database_list;
-- statement: queue_columns
PRAGMA "{schema}".table_info(sqlq_job_rows);
