-- sqlq_run_now(ids): makes ready the jobs in a JSON array that wait for their time. Limits and rates still bind.
-- Returns one row: changed.
-- Locks: waits for those jobs, in id order.
CREATE OR REPLACE FUNCTION sqlq_run_now(ids jsonb, OUT changed integer)
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    v_ids constant bigint[] := sqlq_read_ids(ids);
BEGIN
    UPDATE sqlq_job_rows SET state = 'ready', due_at = NULL, wait_kind = NULL, waits_on = NULL, run_at = sqlq_now()
    WHERE id = ANY (ARRAY(SELECT id FROM sqlq_job_rows WHERE id = ANY (v_ids) AND due_at IS NOT NULL ORDER BY id FOR UPDATE));
    GET DIAGNOSTICS changed = ROW_COUNT;
    PERFORM sqlq_wake();
END $$;
