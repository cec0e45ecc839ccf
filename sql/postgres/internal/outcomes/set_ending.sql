-- sqlq_set_ending(ending, job_ids, process_id, outcomes, run_times): the one routine through which jobs end or reopen. It
-- acts on the given jobs that the process holds or, with a null process, on those that none holds.
--   'finished'   They succeeded.
--   'failed'     They failed for good.
--   'cancelled'  Those that have not ended yet are cancelled.
--   'discarded'  They are deleted, whether or not they had ended.
--   'reopened'   Those that had failed or were cancelled get fresh attempts, and wait for their parents or members again.
-- Whether a job that finished or failed is kept follows the published rules, but a batch is always kept, as the only
-- record of its members. Their batches, dependents and order keys are told.
-- PostgreSQL: a process's successes are tallied here. Their ids are sorted, and run_times has each one's, or -1, in the
-- same order. outcomes has, under its id, the outcome of each that has a result or an error. It returns how many jobs
-- changed.
-- Locks: waits for the jobs. Successes then give up what they hold, as sqlq_end_claims. For the others the caller has done
-- that.
CREATE OR REPLACE FUNCTION sqlq_set_ending(
    p_ending text, p_job_ids bigint[], p_process_id bigint DEFAULT NULL, p_outcomes jsonb DEFAULT NULL,
    p_run_times double precision[] DEFAULT NULL)
RETURNS integer LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_hashjoin = off SET enable_mergejoin = off
SET plan_cache_mode = force_generic_plan SET jit = off  -- sqlq_work_on says why.
AS $$
DECLARE
    v_now constant timestamptz := sqlq_now();
    v_first_id constant bigint := CASE WHEN p_process_id IS NULL THEN 0 ELSE p_job_ids[1] END;  -- Earlier jobs' dead edges are not read.
    v_preserve boolean;
    v_changed integer;
    v_key_owners bigint[];
    v_holdings jsonb;
    v_batch_ids bigint[];  -- This has an element for each member.
    v_old_states text[];
    v_watched bigint[];
    v_with_terms bigint[];
    v_not_kept bigint[];
BEGIN
    CASE p_ending
    WHEN 'finished' THEN
        SELECT preserve_finished_jobs INTO v_preserve FROM sqlq_settings WHERE id = 1;
        WITH done AS (
            DELETE FROM sqlq_job_rows WHERE id = ANY (p_job_ids) AND process_id IS NOT DISTINCT FROM p_process_id
            RETURNING id, created_at, run_at, started_at, priority, attempts, crashes, queue, task, args, meta, errors,
                      unique_key, holds_slot, freed_key, rate_gate, rate_until, batch_id, is_watched, has_terms, debounce_key, is_long,
                      -- This is a binary search. In a join, stale statistics could have the planner read every job.
                      nullif(p_run_times[width_bucket(id, p_job_ids)], -1) + coalesce(earlier_runs, 0) AS run_time
        ), kept AS (
            INSERT INTO sqlq_finished_rows (
                id, created_at, run_at, started_at, finished_at, priority, attempts, crashes, queue, task, args, meta,
                result, error, errors, batch_id, run_time)
            SELECT id, created_at, run_at, started_at, v_now, priority, attempts, crashes, queue, task, args, meta,
                   outcome ->> 'result', left(outcome ->> 'error', sqlq_size_limit('error characters')), errors, batch_id, run_time
            FROM done, LATERAL (SELECT CASE WHEN p_outcomes IS NOT NULL THEN p_outcomes -> id::text END AS outcome) given
            -- With history off, a job that may have ties still passes through it, for sqlq_delete_jobs to undo them.
            WHERE v_preserve OR is_long OR batch_id IS NOT NULL OR task = 'pysqlq.batch' OR debounce_key IS NOT NULL OR (id <= (SELECT max(job_id) FROM sqlq_edges WHERE job_id >= v_first_id) AND (
                SELECT true FROM sqlq_edges WHERE job_id = done.id
                UNION ALL SELECT true FROM sqlq_edges WHERE parent_id = done.id LIMIT 1)) OR ((SELECT sqlq_may_have_joins()) AND (
                (SELECT true FROM sqlq_joins WHERE joined_id = done.id ORDER BY joined_id LIMIT 1)
                OR (SELECT true FROM sqlq_joins WHERE job_id = done.id ORDER BY job_id, joined_id LIMIT 1)))
            RETURNING id, task
        ), tallied AS (
            INSERT INTO sqlq_tallies (taken_at, outcome, task, run_bucket, wait_bucket, jobs, run_seconds, wait_seconds)
            SELECT floor(date_part('epoch', v_now)), 'finished', task, sqlq_bucket(ran_for), sqlq_bucket(waited), count(*), sum(ran_for), sum(waited)
            FROM (SELECT task, greatest(coalesce(run_time, date_part('epoch', v_now - started_at)), 0) AS ran_for,
                         greatest(date_part('epoch', started_at - greatest(run_at, created_at)), 0) AS waited
                  FROM done WHERE p_process_id IS NOT NULL OFFSET 0) attempts
            GROUP BY 3, 4, 5
        )
        SELECT count(*), array_agg(id) FILTER (WHERE unique_key IS NOT NULL),
               jsonb_agg(sqlq_holding(id, task, holds_slot, freed_key, rate_gate, rate_until))
                   FILTER (WHERE holds_slot OR coalesce(rate_gate, freed_key) IS NOT NULL),
               array_agg(batch_id) FILTER (WHERE batch_id IS NOT NULL), array_agg(id) FILTER (WHERE is_watched),
               array_agg(id) FILTER (WHERE has_terms), CASE WHEN NOT v_preserve THEN (SELECT array_agg(id) FROM kept WHERE task <> 'pysqlq.batch') END
        INTO v_changed, v_key_owners, v_holdings, v_batch_ids, v_watched, v_with_terms, v_not_kept FROM done;

        IF v_key_owners IS NOT NULL THEN  -- A job still owns its key here only if its worker ignored needs_keys.
            DELETE FROM sqlq_unique_keys WHERE job_id = ANY (v_key_owners);
        END IF;
        IF v_holdings IS NOT NULL THEN
            PERFORM sqlq_end_claims(v_holdings, true);
        END IF;

    WHEN 'failed', 'cancelled' THEN
        WITH ended AS (
            UPDATE sqlq_job_rows
            SET state = p_ending, finished_at = v_now, due_at = NULL, unique_key = NULL,
                wait_kind = CASE wait_kind WHEN 'retry' THEN wait_kind END, waits_on = CASE wait_kind WHEN 'retry' THEN waits_on END
            WHERE id = ANY (p_job_ids) AND process_id IS NULL AND state NOT IN ('failed', 'cancelled')
            RETURNING id, task, batch_id, is_watched, has_terms, order_key, debounce_key, p_ending = 'failed' AND keeps_turn AS stays_in_line
        ), noted AS (  -- A handler may be waiting to pass it, and a newer job of its debounce key for it to end.
            INSERT INTO sqlq_notes (kind, line) SELECT 'turn', order_key FROM ended WHERE stays_in_line
            UNION ALL SELECT 'debounce', (SELECT debounce_line FROM sqlq_terms WHERE job_id = ended.id) FROM ended
            WHERE stays_in_line AND debounce_key IS NOT NULL
        )
        SELECT count(*), array_agg(batch_id) FILTER (WHERE batch_id IS NOT NULL), array_agg(id) FILTER (WHERE is_watched),
               array_agg(id) FILTER (WHERE has_terms AND NOT stays_in_line),
               array_agg(id) FILTER (WHERE p_ending = 'failed' AND NOT stays_in_line AND task <> 'pysqlq.batch' AND coalesce(
                   (SELECT destroy_failed_jobs FROM sqlq_tasks WHERE name = task),
                   (SELECT destroy_failed_jobs FROM sqlq_settings WHERE id = 1)))
        INTO v_changed, v_batch_ids, v_watched, v_with_terms, v_not_kept FROM ended;

    WHEN 'discarded' THEN
        SELECT array_agg(batch_id) FILTER (WHERE batch_id IS NOT NULL), array_agg(id) FILTER (WHERE is_watched)
        INTO v_batch_ids, v_watched FROM sqlq_job_rows
        WHERE id = ANY (p_job_ids) AND process_id IS NULL AND state NOT IN ('failed', 'cancelled');
        v_changed := sqlq_delete_jobs(p_job_ids);

    WHEN 'reopened' THEN
        SELECT array_agg(id), count(*), array_agg(batch_id) FILTER (WHERE batch_id IS NOT NULL),
               array_agg(state) FILTER (WHERE batch_id IS NOT NULL), array_agg(id) FILTER (WHERE is_watched)
        INTO p_job_ids, v_changed, v_batch_ids, v_old_states, v_watched FROM (
            SELECT id, state, batch_id, is_watched FROM sqlq_job_rows  -- Joining the state to '' keeps the plan on the primary key.
            WHERE id = ANY (p_job_ids) AND state || '' IN ('failed', 'cancelled') ORDER BY id FOR UPDATE) locked;
        PERFORM sqlq_reopen_jobs(p_job_ids);
    END CASE;

    IF v_batch_ids IS NOT NULL OR v_watched IS NOT NULL THEN
        PERFORM sqlq_note_endings(p_ending, v_batch_ids, v_old_states, v_watched);
    END IF;
    IF v_with_terms IS NOT NULL THEN
        PERFORM sqlq_leave_terms(v_with_terms);
    END IF;
    IF v_not_kept IS NOT NULL THEN
        PERFORM sqlq_delete_jobs(v_not_kept);
    END IF;
    RETURN v_changed;
END $$;
