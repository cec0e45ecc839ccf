-- sqlq_change_jobs(action, job_ids): retries, cancels, discards or brings forward those of the jobs that the action
-- applies to. Returns how many changed.
-- Locks: to cancel or discard, as sqlq_withdraw. Otherwise it waits for the jobs, in id order.
CREATE OR REPLACE FUNCTION sqlq_change_jobs(p_action text, p_job_ids bigint[]) RETURNS integer
LANGUAGE plpgsql AS $$
DECLARE
    v_changed integer;
BEGIN
    CASE p_action
    WHEN 'retry' THEN
        v_changed := sqlq_set_ending('reopened', p_job_ids);

    WHEN 'cancel' THEN
        PERFORM sqlq_withdraw(p_job_ids);
        UPDATE sqlq_job_rows SET cancel_requested = true WHERE id = ANY (p_job_ids) AND process_id IS NOT NULL;
        GET DIAGNOSTICS v_changed = ROW_COUNT;
        v_changed := v_changed + sqlq_set_ending('cancelled', p_job_ids);

    WHEN 'discard' THEN
        PERFORM sqlq_withdraw(p_job_ids);
        v_changed := sqlq_set_ending('discarded', p_job_ids);

    WHEN 'run_now' THEN
        UPDATE sqlq_job_rows SET state = 'ready', due_at = NULL, wait_kind = NULL, waits_on = NULL, run_at = sqlq_now()
        WHERE id = ANY (ARRAY(  -- IS NOT NULL could lead the plan through the index of all scheduled jobs.
            SELECT id FROM sqlq_job_rows WHERE id = ANY (p_job_ids) AND num_nulls(due_at) = 0
            ORDER BY id FOR UPDATE));
        GET DIAGNOSTICS v_changed = ROW_COUNT;
        PERFORM sqlq_wake();
    END CASE;
    RETURN v_changed;
END $$;
