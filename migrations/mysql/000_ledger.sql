-- What is installed: the part 'schema' with its version number, and each routine file with its checksum.
-- Locks: none beyond creating the table.
CREATE TABLE IF NOT EXISTS sqlq_ledger (
    part    VARCHAR(100) PRIMARY KEY,
    version VARCHAR(100) NOT NULL
) ENGINE = InnoDB CHARSET = ascii;
