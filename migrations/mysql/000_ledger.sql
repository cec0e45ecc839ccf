-- What is installed: the versions of the schema, each routine's checksum, and the release that loaded the routines.
-- Locks: none beyond creating the table.
CREATE TABLE IF NOT EXISTS sqlq_ledger (
    part    VARCHAR(100) PRIMARY KEY,
    version VARCHAR(100) NOT NULL
) ENGINE = InnoDB CHARSET = ascii;
