-- sqlq_retry(ids): makes the failed or cancelled jobs in a JSON array ready, with their attempts reset.
-- A dependent that has not run waits for its parents again. A batch has its failed and expired members retried, and also its
-- cancelled ones if it was cancelled itself. A job that is retried no longer expires.
-- The result is the number of jobs that changed.
-- PostgreSQL: it is one row, with the column changed.
-- Locks: waits for those jobs, in id order.
CREATE OR REPLACE FUNCTION sqlq_retry(ids jsonb, OUT changed integer)
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    changed := sqlq_change_jobs('retry', sqlq_resolve_ids(sqlq_read_ids(ids)));
END $$;
