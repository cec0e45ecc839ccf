-- sqlq_retry(ids): makes the failed or cancelled jobs in a JSON array ready, with their attempts reset.
-- Returns one row: changed.
-- Locks: waits for those jobs, in id order.
CREATE OR REPLACE FUNCTION sqlq_retry(ids jsonb, OUT changed integer)
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    v_ids constant bigint[] := sqlq_read_ids(ids);
BEGIN
    UPDATE sqlq_job_rows
    SET state = 'ready', attempts = 0, crashes = 0, lone_crashes = 0, cancel_requested = false,
        run_at = sqlq_now(), started_at = NULL, finished_at = NULL, unknown_since = NULL
    WHERE id = ANY (ARRAY(
        SELECT id FROM sqlq_job_rows WHERE id = ANY (v_ids) AND state IN ('failed', 'cancelled') ORDER BY id FOR UPDATE));
    GET DIAGNOSTICS changed = ROW_COUNT;
    PERFORM sqlq_wake();
END $$;
