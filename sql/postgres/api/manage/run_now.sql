-- sqlq_run_now(ids): makes ready the jobs in a JSON array that wait for their time. Limits and rates still bind.
-- A job's sleep ends, and its wait for a signal or a join times out if it has a timeout.
-- The result is the number of jobs that changed.
-- PostgreSQL: it is one row, with the column changed.
-- Locks: waits for those jobs, in id order.
CREATE OR REPLACE FUNCTION sqlq_run_now(ids jsonb, OUT changed integer)
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    changed := sqlq_change_jobs('run_now', sqlq_resolve_ids(sqlq_read_ids(ids)));
END $$;
