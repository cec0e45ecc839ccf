-- sqlq_now(): the one clock that every routine reads. Tests replace it.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_now() RETURNS timestamptz
LANGUAGE sql VOLATILE AS 'SELECT pg_catalog.clock_timestamp()';
