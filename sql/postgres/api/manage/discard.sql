-- sqlq_discard(ids): deletes the jobs in a JSON array, except those claimed. Returns one row: changed.
-- Locks: as sqlq_withdraw.
CREATE OR REPLACE FUNCTION sqlq_discard(ids jsonb, OUT changed integer)
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    v_ids constant bigint[] := sqlq_read_ids(ids);
    v_finished integer;
BEGIN
    PERFORM sqlq_withdraw(v_ids);
    DELETE FROM sqlq_finished_rows WHERE id = ANY (v_ids);
    GET DIAGNOSTICS v_finished = ROW_COUNT;
    DELETE FROM sqlq_job_rows WHERE id = ANY (v_ids) AND process_id IS NULL;
    GET DIAGNOSTICS changed = ROW_COUNT;
    changed := changed + v_finished;
END $$;
