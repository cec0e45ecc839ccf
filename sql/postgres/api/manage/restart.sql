-- sqlq_restart(ids): does as sqlq_retry, but the jobs first forget their steps, checkpoints, progress and signals, as a batch's
-- members do. The result is the number of jobs that changed.
-- PostgreSQL: it is one row, with the column changed.
-- Locks: waits for those jobs, in id order.
CREATE OR REPLACE FUNCTION sqlq_restart(ids jsonb, OUT changed integer)
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    changed := sqlq_change_jobs('restart', sqlq_resolve_ids(sqlq_read_ids(ids)));
END $$;
