-- What is installed: the schema's version number, each routine file's checksum, and the release that loaded them.
-- Locks: none beyond creating the table.
CREATE TABLE IF NOT EXISTS sqlq_ledger (
    part    VARCHAR(100) PRIMARY KEY,
    version VARCHAR(100) NOT NULL
) ENGINE = InnoDB CHARSET = ascii;
