-- The statements that a driver runs around the operations, to connect and to open transactions.
-- Locks: begin and forget_statistics wait for the write lock.

-- statement: connect
-- FULL, because at NORMAL a power cut can undo a committed enqueue.
PRAGMA synchronous = FULL;
PRAGMA temp_store = MEMORY;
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
