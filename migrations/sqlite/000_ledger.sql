-- What is installed: the part 'schema' with its version number, and each routine file with its checksum.
-- Locks: the write lock.
CREATE TABLE IF NOT EXISTS sqlq_ledger (
    part    TEXT PRIMARY KEY,
    version TEXT NOT NULL
);
