-- sqlq_cancel(ids): cancels the waiting jobs in a JSON array and keeps their records. A claimed job runs on,
-- and ends cancelled unless it succeeds. Returns one row: changed.
-- Locks: as sqlq_withdraw.
CREATE OR REPLACE FUNCTION sqlq_cancel(ids jsonb, OUT changed integer)
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    v_ids constant bigint[] := sqlq_read_ids(ids);
    v_claimed integer;
BEGIN
    PERFORM sqlq_withdraw(v_ids);
    UPDATE sqlq_job_rows SET cancel_requested = true WHERE id = ANY (v_ids) AND process_id IS NOT NULL;
    GET DIAGNOSTICS v_claimed = ROW_COUNT;
    changed := v_claimed + sqlq_set_ending('cancelled', v_ids);
END $$;
