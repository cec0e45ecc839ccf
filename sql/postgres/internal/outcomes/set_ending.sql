-- sqlq_set_ending(ending, job_ids, process_id, outcomes): the one routine through which jobs end or reopen.
-- It acts on the given jobs that the process holds or, with a null process, on those that none holds.
--   'finished'   They succeeded. outcomes has, under its id, the outcome of each that has a result or an error.
--   'failed'     They failed for good.
--   'cancelled'  Those that have not ended yet are cancelled.
--   'discarded'  They are deleted, whether or not they had ended.
--   'reopened'   Those that had failed or were cancelled become ready, with fresh attempts.
-- Whether a job that finished or failed is kept follows the published rules. Returns how many jobs changed.
-- Locks: waits for the jobs. Successes then give up what they hold, as sqlq_end_claims. For the others the caller has done that.
CREATE OR REPLACE FUNCTION sqlq_set_ending(
    p_ending text, p_job_ids bigint[], p_process_id bigint DEFAULT NULL, p_outcomes jsonb DEFAULT NULL)
RETURNS integer LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_hashjoin = off SET enable_mergejoin = off
SET plan_cache_mode = force_generic_plan SET jit = off  -- sqlq_work_on says why.
AS $$
DECLARE
    v_now constant timestamptz := sqlq_now();
    v_changed integer;
    v_key_owners bigint[];
    v_holdings jsonb;
BEGIN
    CASE p_ending
    WHEN 'finished' THEN
        WITH done AS (
            DELETE FROM sqlq_job_rows WHERE id = ANY (p_job_ids) AND process_id = p_process_id
            RETURNING id, created_at, run_at, started_at, priority, attempts, crashes, queue, task, args, meta, errors,
                      unique_key, holds_slot, freed_key, rate_gate, rate_until
        ), kept AS (
            INSERT INTO sqlq_finished_rows (
                id, created_at, run_at, started_at, finished_at, priority, attempts, crashes, queue, task, args, meta,
                result, error, errors)
            SELECT id, created_at, run_at, started_at, v_now, priority, attempts, crashes, queue, task, args, meta,
                   outcome ->> 'result', left(outcome ->> 'error', sqlq_size_limit('error characters')), errors
            FROM done, LATERAL (SELECT CASE WHEN p_outcomes IS NOT NULL THEN p_outcomes -> id::text END AS outcome) given
            WHERE (SELECT preserve_finished_jobs FROM sqlq_settings WHERE id = 1)
        )
        SELECT count(*), array_agg(id) FILTER (WHERE unique_key IS NOT NULL),
               jsonb_agg(sqlq_holding(id, task, holds_slot, freed_key, rate_gate, rate_until))
                   FILTER (WHERE holds_slot OR coalesce(rate_gate, freed_key) IS NOT NULL)
        INTO v_changed, v_key_owners, v_holdings FROM done;

        IF v_key_owners IS NOT NULL THEN  -- A job still owns its key here only if its worker ignored needs_keys.
            DELETE FROM sqlq_unique_keys WHERE job_id = ANY (v_key_owners);
        END IF;
        IF v_holdings IS NOT NULL THEN
            PERFORM sqlq_end_claims(v_holdings, true);
        END IF;

    WHEN 'failed', 'cancelled' THEN
        UPDATE sqlq_job_rows
        SET state = p_ending, finished_at = v_now, due_at = NULL, wait_kind = NULL, waits_on = NULL, unique_key = NULL
        WHERE id = ANY (p_job_ids) AND process_id IS NULL AND state NOT IN ('failed', 'cancelled');
        GET DIAGNOSTICS v_changed = ROW_COUNT;
        IF p_ending = 'failed' THEN
            DELETE FROM sqlq_job_rows j
            WHERE j.id = ANY (p_job_ids) AND coalesce(
                (SELECT destroy_failed_jobs FROM sqlq_tasks WHERE name = j.task),
                (SELECT destroy_failed_jobs FROM sqlq_settings WHERE id = 1));
        END IF;

    WHEN 'discarded' THEN
        WITH from_history AS (DELETE FROM sqlq_finished_rows WHERE id = ANY (p_job_ids) RETURNING id),
             from_queue AS (DELETE FROM sqlq_job_rows WHERE id = ANY (p_job_ids) AND process_id IS NULL RETURNING id)
        SELECT (SELECT count(*) FROM from_history) + (SELECT count(*) FROM from_queue) INTO v_changed;

    WHEN 'reopened' THEN
        UPDATE sqlq_job_rows
        SET state = 'ready', attempts = 0, crashes = 0, lone_crashes = 0, suspect_group = NULL, cancel_requested = false,
            run_at = v_now, started_at = NULL, finished_at = NULL, unknown_since = NULL
        WHERE id = ANY (ARRAY(  -- Joining the state to '' keeps the plan on the primary key.
            SELECT id FROM sqlq_job_rows WHERE id = ANY (p_job_ids) AND state || '' IN ('failed', 'cancelled')
            ORDER BY id FOR UPDATE));
        GET DIAGNOSTICS v_changed = ROW_COUNT;
        PERFORM sqlq_wake();
    END CASE;
    RETURN v_changed;
END $$;
