-- What is installed: the schema's version number, each routine file's checksum, and the release that loaded them.
-- Locks: the write lock.
CREATE TABLE IF NOT EXISTS sqlq_ledger (
    part    TEXT PRIMARY KEY,
    version TEXT NOT NULL
);
