-- sqlq_cancel(ids): cancels the waiting jobs in a JSON array and keeps their records. A claimed job runs on, and ends
-- cancelled unless it succeeds.
-- A batch has its members cancelled, and ends cancelled when they have all ended.
-- A failed job that holds its order key is cancelled too, and passes its turn on.
-- The result is the number of jobs that were cancelled or asked to stop.
-- PostgreSQL: it is one row, with the column changed.
-- Locks: as sqlq_withdraw.
CREATE OR REPLACE FUNCTION sqlq_cancel(ids jsonb, OUT changed integer)
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    changed := sqlq_change_jobs('cancel', sqlq_resolve_ids(sqlq_read_ids(ids)));
END $$;
