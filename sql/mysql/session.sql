-- The statements that a driver runs around the operations, to connect and to open transactions.
-- Locks: none.

-- statement: limit_lock_waits
-- A call that its caller has given up on must not go on waiting, with the locks that it has already taken.
SET SESSION innodb_lock_wait_timeout = {seconds}, lock_wait_timeout = {seconds};
-- statement: begin
START TRANSACTION;
