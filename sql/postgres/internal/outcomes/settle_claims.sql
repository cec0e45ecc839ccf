-- sqlq_settle_claims(process_id, outcomes): takes jobs that did not succeed from their process, and puts them back in line
-- or ends them. Jobs that the process does not hold are left alone.
-- PostgreSQL: outcomes has each job's under its id.
-- Locks: the caller holds the jobs. Tries their unique keys, then as sqlq_end_claims.
CREATE OR REPLACE FUNCTION sqlq_settle_claims(p_process_id bigint, p_outcomes jsonb) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    v_now constant timestamptz := sqlq_now();
    v_jobs record;
    v_left_tasks text[];
    v_absorbing bigint[];
    v_decided record;
BEGIN
    SELECT array_agg(id) AS ids, array_agg(id) FILTER (WHERE outcome = 'keyed') AS keyed,
           bool_or(outcome IN ('keyed', 'unknown')) AS any_may_be_unknown, count(unique_key) > 0 AS any_key,
           array_agg(id) FILTER (WHERE is_long) AS long, array_agg(id) FILTER (WHERE debounce_key IS NOT NULL) AS debounced,
           jsonb_agg(holding) FILTER (WHERE holds AND outcome IN ('released', 'unknown', 'unfit')) AS unstarted_holders,
           jsonb_agg(holding) FILTER (WHERE holds AND outcome NOT IN ('released', 'unknown', 'unfit')) AS started_holders
    INTO v_jobs FROM (
        SELECT id, unique_key, is_long, debounce_key, p_outcomes -> id::text ->> 'outcome' AS outcome,
               holds_slot OR coalesce(rate_gate, freed_key) IS NOT NULL AS holds,
               sqlq_holding(id, task, holds_slot, freed_key, rate_gate, rate_until) AS holding
        FROM sqlq_job_rows
        WHERE id = ANY (ARRAY(SELECT jsonb_object_keys(p_outcomes)::bigint)) AND process_id + 0 = p_process_id) held;
    IF v_jobs.keyed IS NOT NULL THEN
        p_outcomes := sqlq_store_keys(v_jobs.keyed, p_outcomes);
    END IF;
    IF v_jobs.any_may_be_unknown THEN
        INSERT INTO sqlq_unknown_tasks (process_id, task, queue, priority)
        SELECT DISTINCT ON (task) p_process_id, task, queue, priority FROM sqlq_job_rows
        WHERE id = ANY (v_jobs.ids) AND p_outcomes -> id::text ->> 'outcome' = 'unknown'
          AND (SELECT true FROM sqlq_tasks WHERE name = task) ORDER BY task, id DESC
        ON CONFLICT (process_id, task) DO UPDATE SET queue = excluded.queue, priority = excluded.priority;
        v_left_tasks := ARRAY(SELECT task FROM sqlq_left_tasks(p_process_id));
    END IF;
    IF v_jobs.started_holders IS NOT NULL THEN
        PERFORM sqlq_end_claims(v_jobs.started_holders, true);
    END IF;
    IF v_jobs.unstarted_holders IS NOT NULL THEN
        PERFORM sqlq_end_claims(v_jobs.unstarted_holders, false);
    END IF;
    IF v_jobs.any_key THEN
        v_absorbing := sqlq_lock_unique_keys(v_jobs.ids);
    END IF;

    WITH fated AS (
        SELECT j.id, j.attempts, j.needs_keys, j.suspect_group, j.unknown_since, j.task, o.*,
               coalesce(j.earlier_runs, 0) + least(greatest(coalesce(o.run_time, date_part('epoch', v_now - j.started_at)), 0), 1e9) AS ran_for,
               greatest(date_part('epoch', j.started_at - greatest(j.run_at, j.created_at)), 0) AS waited,
               -- A job claimed only for its keys still owns its unique key, and can't end while a producer relies on it.
               CASE WHEN j.id = ANY (v_absorbing) AND d.fate IN ('cancelled', 'discarded', 'failed', 'no rerun', 'culprit')
                    THEN 'released' ELSE d.fate END AS fate
        FROM sqlq_job_rows j,
             jsonb_to_record(p_outcomes -> j.id::text)
                 o (outcome text, error text, wait double precision, company integer, run_time double precision),
             LATERAL (SELECT * FROM sqlq_decide_settlement(j, o.outcome, v_now, j.task = ANY (v_left_tasks)) OFFSET 0) d
        WHERE j.id = ANY (v_jobs.ids) OFFSET 0
    ), decided AS (
        SELECT id, task, needs_keys, outcome, fate, ran_for, waited,
               CASE WHEN run_time IS NOT NULL OR outcome IN ('errored', 'timed out', 'will retry', 'gave up', 'failed', 'snoozed', 'waiting')
                    THEN ran_for END AS run_time,
               CASE WHEN fate = 'retry' THEN 'retried' WHEN fate IN ('failed', 'no rerun', 'culprit') THEN 'failed' END AS counts_as,
               CASE WHEN fate IN ('failed', 'no rerun', 'culprit') THEN 'failed' WHEN fate IN ('cancelled', 'discarded') THEN fate END AS ending,
               CASE fate WHEN 'retry' THEN coalesce(wait, 5 + attempts::float8 ^ 4) WHEN 'snoozed' THEN wait WHEN 'suspect' THEN 0
                         WHEN 'unknown' THEN least(5 + date_part('epoch', v_now - coalesce(unknown_since, v_now)), 60) END AS wait,
               -- Each time, the suspects are split in two, until the one to blame is alone.
               CASE fate WHEN 'suspect' THEN least(greatest((company + 1) / 2, 1), suspect_group)
                         WHEN 'released' THEN suspect_group END AS suspect_group,
               CASE WHEN fate = 'no rerun' THEN 'Interrupted: its process ended, and the task does not allow a rerun'
                    WHEN fate = 'culprit' THEN 'Crashed: its process died 3 times while running no other job'
                    WHEN outcome IN ('crashed', 'crashed alone') THEN 'Crashed: its process died' ELSE error END AS error
        FROM fated
    ), tallied AS (
        INSERT INTO sqlq_tallies (taken_at, outcome, task, run_bucket, wait_bucket, jobs, run_seconds, wait_seconds)
        SELECT floor(date_part('epoch', v_now)), counts_as, task, sqlq_bucket(ran_for), sqlq_bucket(waited), count(*), sum(ran_for), sum(waited)
        FROM decided WHERE counts_as IS NOT NULL GROUP BY 2, 3, 4, 5
    )
    SELECT jsonb_object_agg(id, jsonb_build_object('outcome', outcome, 'fate', fate, 'ending', ending, 'wait', wait, 'error', error,
                                                   'suspect_group', suspect_group, 'run_time', run_time)) AS settlements,
           array_agg(id) FILTER (WHERE ending = 'failed') AS failed, array_agg(id) FILTER (WHERE ending = 'cancelled') AS cancelled,
           array_agg(id) FILTER (WHERE ending = 'discarded') AS discarded, count(ending) < count(*) AS any_runs_again,
           array_agg(id) FILTER (WHERE (outcome IN ('crashed', 'crashed alone', 'timed out', 'interrupted', 'stalled')
                                        AND error IS NOT NULL AND NOT needs_keys)
                                    OR (outcome IN ('unknown', 'unfit') AND ending = 'failed')) AS to_report
    INTO v_decided FROM decided;

    IF v_decided.to_report IS NOT NULL THEN
        PERFORM sqlq_enqueue_reports(v_decided.to_report, v_decided.settlements);
    END IF;
    PERFORM sqlq_apply_settlement(v_jobs.ids, v_decided.settlements);
    IF v_jobs.long IS NOT NULL THEN
        PERFORM sqlq_settle_steps(v_jobs.long, p_outcomes, v_decided.settlements);
    END IF;
    IF v_jobs.debounced IS NOT NULL THEN  -- A newer job may be waiting for such a run to end.
        INSERT INTO sqlq_notes (kind, line) SELECT 'debounce', debounce_line FROM sqlq_terms WHERE job_id = ANY (v_jobs.debounced);
    END IF;
    -- Their keys are locked by now, so this waits for nothing.
    DELETE FROM sqlq_unique_keys WHERE ctid = ANY (ARRAY(
        SELECT (SELECT k.ctid FROM sqlq_unique_keys k WHERE (k.task, k.unique_key, k.job_id) = (j.task, j.unique_key, j.id))
        FROM sqlq_job_rows j
        WHERE j.id = ANY (v_decided.failed || v_decided.cancelled || v_decided.discarded) AND j.unique_key IS NOT NULL));
    PERFORM sqlq_set_ending(ending, ids)
    FROM (VALUES ('failed', v_decided.failed), ('cancelled', v_decided.cancelled), ('discarded', v_decided.discarded)) e (ending, ids)
    WHERE ids IS NOT NULL;
    IF v_decided.any_runs_again THEN
        PERFORM sqlq_wake();
    END IF;
END $$;
