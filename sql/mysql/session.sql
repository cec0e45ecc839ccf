-- The statements that a driver runs around the operations: connecting, transactions and migrating.
-- Locks: migrate_begin waits for any other migration of this database, until migrate_end or disconnection.

-- statement: begin
START TRANSACTION;
-- statement: unfit
SELECT CASE
    WHEN DATABASE() IS NULL THEN 'the URL names no database'
    WHEN INET_ATON(SUBSTRING_INDEX(VERSION(), '-', 1)) < INET_ATON(IF(VERSION() LIKE '%MariaDB%', '10.6.9', '8.0.29'))
        THEN CONCAT('MySQL 8.0.29 or MariaDB 10.6.9 or later is needed, and this server is ', VERSION()) END;
-- statement: migrate_begin
SET NAMES utf8mb4;
SET SESSION autocommit = 1;
-- A routine keeps the sql_mode that it was created under, whatever its caller's is.
SET SESSION sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION';
DO GET_LOCK(CONCAT('sqlq migrate ', CRC32(DATABASE())), 86400);
-- statement: read_ledger
SELECT part, version FROM sqlq_ledger;
-- statement: write_ledger
REPLACE INTO sqlq_ledger VALUES (:part, :version);
-- statement: migrate_end
DO RELEASE_LOCK(CONCAT('sqlq migrate ', CRC32(DATABASE())));
