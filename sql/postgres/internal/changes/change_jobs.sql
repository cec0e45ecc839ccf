-- sqlq_change_jobs(action, job_ids): retries, restarts, cancels, discards or brings forward those of the jobs that the
-- action applies to. A batch's members are left to a note.
-- PostgreSQL: returns how many changed.
-- Locks: to cancel or discard, as sqlq_withdraw. Otherwise it waits for the jobs, in id order.
CREATE OR REPLACE FUNCTION sqlq_change_jobs(p_action text, p_job_ids bigint[]) RETURNS integer
LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_hashjoin = off SET enable_mergejoin = off
SET plan_cache_mode = force_generic_plan SET jit = off  -- sqlq_work_on says why.
AS $$
DECLARE
    v_changed integer;
    v_long bigint[];
    v_timed bigint[];
BEGIN
    CASE p_action
    WHEN 'retry', 'restart' THEN
        WITH locked AS MATERIALIZED (
            SELECT id, task, state, is_long, state = 'blocked' AND cancel_requested AS is_cancelling FROM sqlq_job_rows
            WHERE id = ANY (p_job_ids) AND (state || '' IN ('failed', 'cancelled') OR task = 'pysqlq.batch') ORDER BY id FOR UPDATE
        ), noted AS (
            INSERT INTO sqlq_notes (kind, subject_id)
            SELECT CASE WHEN state <> 'cancelled' THEN p_action WHEN p_action = 'retry' THEN 'restore' ELSE 'reset' END, id FROM locked
            WHERE task = 'pysqlq.batch' AND NOT is_cancelling
        )
        -- A batch that has not ended is retried too, and counts if a member has failed.
        SELECT array_agg(id), count(*) FILTER (WHERE state = 'blocked' AND (SELECT failed > 0 FROM sqlq_batches WHERE id = locked.id)),
               array_agg(id) FILTER (WHERE is_long)
        INTO p_job_ids, v_changed, v_long FROM locked WHERE NOT is_cancelling;
        IF p_action = 'restart' THEN
            PERFORM sqlq_forget_steps(p_job_ids);  -- A job is marked as long only once its signal's note has been followed.
            UPDATE sqlq_job_rows SET is_long = false, needs_workflows = false WHERE id = ANY (v_long);
        ELSIF v_long IS NOT NULL THEN
            UPDATE sqlq_long_jobs SET expires_at = NULL WHERE job_id = ANY (v_long);
        END IF;
        WITH cleared AS (
            UPDATE sqlq_job_rows SET expires_at = NULL WHERE id = ANY (p_job_ids) AND expires_at IS NOT NULL RETURNING id)
        UPDATE sqlq_terms SET expires_at = NULL WHERE job_id = ANY (ARRAY(SELECT id FROM cleared));
        v_changed := v_changed + sqlq_set_ending('reopened', p_job_ids);

    WHEN 'cancel' THEN
        PERFORM sqlq_withdraw(p_job_ids);
        -- A job that was cancelled because of a parent will now stay so, whatever becomes of that.
        UPDATE sqlq_job_rows SET wait_kind = NULL, waits_on = NULL WHERE id = ANY (p_job_ids) AND coalesce(wait_kind, '') = 'retry';
        -- A failed job that holds its key is no longer counted as failed, so that it can end again.
        WITH holders AS (
            UPDATE sqlq_job_rows SET state = 'blocked' WHERE id = ANY (p_job_ids) AND state || '' = 'failed' AND keeps_turn RETURNING batch_id)
        INSERT INTO sqlq_notes (kind, subject_id, failed)
        SELECT 'count', batch_id, -count(*) FROM holders WHERE batch_id IS NOT NULL GROUP BY batch_id;
        WITH asked AS (
            UPDATE sqlq_job_rows SET cancel_requested = true
            WHERE id = ANY (p_job_ids) AND (process_id IS NOT NULL OR coalesce(wait_kind, '') = 'members') RETURNING id, process_id
        ), noted AS (
            INSERT INTO sqlq_notes (kind, subject_id) SELECT 'cancel', id FROM asked WHERE process_id IS NULL
        )
        SELECT count(*), ARRAY(SELECT unnest(p_job_ids) EXCEPT SELECT id FROM asked) INTO v_changed, p_job_ids FROM asked;
        v_changed := v_changed + sqlq_set_ending('cancelled', p_job_ids);
        PERFORM sqlq_wake();

    WHEN 'discard' THEN
        PERFORM sqlq_withdraw(p_job_ids);
        v_changed := sqlq_set_ending('discarded', p_job_ids);

    WHEN 'run_now' THEN
        -- IS NOT NULL could lead the plan through the index of all scheduled jobs.
        v_timed := ARRAY(SELECT id FROM sqlq_job_rows WHERE id = ANY (p_job_ids) AND num_nulls(due_at) = 0 ORDER BY id FOR UPDATE);
        UPDATE sqlq_steps SET due_at = sqlq_now() WHERE ctid = ANY (ARRAY(  -- A sleep ends, and any other wait times out.
            SELECT (SELECT s.ctid FROM sqlq_steps s WHERE s.job_id = j.id AND s.name = CASE j.wait_kind
                WHEN 'join' THEN (SELECT awaited_join FROM sqlq_long_jobs WHERE job_id = j.id) ELSE substr(j.waits_on, length(j.wait_kind) + 2) END)
            FROM sqlq_job_rows j WHERE j.id = ANY (v_timed) AND coalesce(j.wait_kind, '') IN ('sleep', 'signal', 'join')));
        UPDATE sqlq_job_rows SET state = 'ready', generation = DEFAULT, due_at = NULL, wait_kind = NULL, waits_on = NULL, run_at = sqlq_now() WHERE id = ANY (v_timed);
        GET DIAGNOSTICS v_changed = ROW_COUNT;
        WITH unmerged AS (  -- These become ready as they are merged.
            UPDATE sqlq_job_rows SET run_at = sqlq_now() WHERE id = ANY (p_job_ids) AND coalesce(wait_kind, '') = 'debounce' RETURNING id)
        SELECT v_changed + count(*) INTO v_changed FROM unmerged;
        PERFORM sqlq_wake();
    END CASE;
    RETURN v_changed;
END $$;
