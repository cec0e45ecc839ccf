-- sqlq_discard(ids): deletes the jobs in a JSON array, except those claimed. The result is their number.
-- PostgreSQL: it is one row, with the column changed.
-- Locks: as sqlq_withdraw.
CREATE OR REPLACE FUNCTION sqlq_discard(ids jsonb, OUT changed integer)
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    changed := sqlq_change_jobs('discard', sqlq_resolve_ids(sqlq_read_ids(ids)));
END $$;
