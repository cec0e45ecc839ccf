-- sqlq_dead_entries_read(): a running count of the index entries for ready jobs that this connection read in vain.
-- Only the difference between two readings in one transaction means anything.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_dead_entries_read() RETURNS bigint
LANGUAGE sql VOLATILE AS $$
    SELECT pg_stat_get_xact_tuples_returned('sqlq_jobs_to_claim'::regclass)
           - pg_stat_get_xact_tuples_fetched('sqlq_jobs_to_claim'::regclass)
$$;
