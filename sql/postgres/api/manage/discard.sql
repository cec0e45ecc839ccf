-- sqlq_discard(ids): deletes the jobs in a JSON array, except those claimed. Returns one row: changed.
-- Locks: as sqlq_withdraw.
CREATE OR REPLACE FUNCTION sqlq_discard(ids jsonb, OUT changed integer)
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    v_ids constant bigint[] := sqlq_read_ids(ids);
BEGIN
    PERFORM sqlq_withdraw(v_ids);
    changed := sqlq_set_ending('discarded', v_ids);
END $$;
