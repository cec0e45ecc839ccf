-- The statements that a driver runs around the operations, to connect and to open transactions.
-- Locks: none.

-- statement: begin
START TRANSACTION;
