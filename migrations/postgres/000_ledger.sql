-- What is installed: the schema's version number, each routine file's checksum, and the release that loaded them.
-- Locks: none beyond creating the table.
CREATE TABLE IF NOT EXISTS sqlq_ledger (
    part    text PRIMARY KEY,
    version text NOT NULL
);
