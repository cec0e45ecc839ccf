-- What is installed: the part 'schema' with its version number, and each routine file with its checksum.
-- Locks: none beyond creating the table.
CREATE TABLE IF NOT EXISTS sqlq_ledger (
    part    text PRIMARY KEY,
    version text NOT NULL
);
