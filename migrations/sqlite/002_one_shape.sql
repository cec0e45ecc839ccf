-- From version 2 of the schema to version 3: the dialects' routines share one shape. Every table and column stays, since
-- the driver of version 2 looks for them as it starts.
-- Locks: the write lock.
-- The driver of version 2 would read this row in place of "release", which is the only one that later drivers write.
DELETE FROM sqlq_ledger WHERE part = 'exact release';

-- statement: retired
DROP VIEW IF EXISTS sqlq_tick;
-- A view takes its triggers with it, and the ledger lists those too.
DELETE FROM sqlq_ledger WHERE part GLOB 'sqlq_*' AND part NOT IN (SELECT name FROM sqlite_schema);
