-- What is installed: the versions of the schema, each routine's checksum, and the release that loaded the routines.
-- Locks: the write lock.
CREATE TABLE IF NOT EXISTS sqlq_ledger (
    part    TEXT PRIMARY KEY,
    version TEXT NOT NULL
);
