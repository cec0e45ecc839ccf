-- sqlq_work_on(process_id, seq, outcomes, idle, ahead, options): does as sqlq_work, with a JSON object of options:
--   only, except  an array of names: claim jobs of these tasks alone, or of all others. It reads past the rest.
--   start_within  the seconds, counted from sending the call, in which the worker will start or hand back each job that
--                 holds_slot or is_timed. Such jobs, and unique ones, are then read ahead too.
-- Its rows end with two more columns. is_timed is true for a job that has a rate or an expiry, and is_long for one of which
-- sqlq_list_steps may have something.
-- PostgreSQL: once the calls have stepped over many dead entries, one of them takes a census, as the very first does.
-- Locks: waits for the process's row and its own jobs, and for a census that is moving their slots or terms.
-- Everything else is only tried.

-- sqlq_due_upkeep(): whether there are expired slots, notes or expiries that are due, and suspects. Most calls find none, and
-- this one statement costs less than those that would do the work.
CREATE OR REPLACE FUNCTION sqlq_due_upkeep(OUT has_slots boolean, OUT has_notes boolean, OUT has_suspects boolean) LANGUAGE plpgsql AS $$
DECLARE
    v_now constant timestamptz := sqlq_now();
BEGIN
    SELECT EXISTS (SELECT FROM sqlq_job_rows WHERE wait_kind = 'suspect'),
           (SELECT true FROM sqlq_slots WHERE generation = ANY (sqlq_live_generations('slots')) AND expires_at <= v_now ORDER BY generation, expires_at LIMIT 1),
           coalesce((SELECT true FROM sqlq_notes WHERE generation = ANY (sqlq_live_generations('notes')) AND due_at <= v_now ORDER BY generation, due_at LIMIT 1),
                    (SELECT true FROM sqlq_terms WHERE generation = ANY (sqlq_live_generations('terms')) AND expires_at <= v_now ORDER BY generation, expires_at LIMIT 1))
    INTO has_suspects, has_slots, has_notes;
END $$;

CREATE OR REPLACE FUNCTION sqlq_work_on(process_id bigint, seq bigint, outcomes jsonb, idle integer, ahead integer, options jsonb)
RETURNS TABLE (
    id bigint, task text, queue text, args text, meta text, attempt integer,
    run_at double precision, needs_keys boolean, holds_slot boolean, max_attempts integer, max_run_time double precision,
    is_timed boolean, is_long boolean)
LANGUAGE plpgsql SET search_path FROM CURRENT
-- A queue's statistics are always stale, so the planner is left only the plans whose cost follows the call.
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_hashjoin = off SET enable_mergejoin = off
SET plan_cache_mode = force_generic_plan SET jit = off
AS $$
DECLARE
    v_process sqlq_processes;
    v_filter record;
    v_handed integer := 0;
    v_claimed record;
    v_claims integer;
    v_due record;
    v_fair_order bigint[];
    v_last_seq bigint;
    v_dead bigint;
    v_takes_census boolean;
    v_began_at constant timestamptz := sqlq_now();
    v_start_within constant double precision := options ->> 'start_within';
BEGIN
    IF (seq > 0 AND idle >= 0 AND ahead >= 0 AND greatest(idle, ahead) <= sqlq_size_limit('jobs per call')) IS NOT TRUE THEN
        PERFORM sqlq_refuse('seq must be positive, and idle and ahead from 0 to ' || sqlq_size_limit('jobs per call'));
    ELSIF v_start_within NOT BETWEEN 0 AND 3600 THEN
        PERFORM sqlq_refuse('start_within must be from 0 to 3600 seconds');
    END IF;
    v_takes_census := CASE WHEN (pg_sequence_last_value('sqlq_waste') <= sqlq_size_limit('waste per census')) IS NOT TRUE
                           THEN sqlq_begin_census(true) END;
    SELECT * INTO v_process FROM sqlq_processes p WHERE p.id = process_id FOR UPDATE;
    IF v_process.has_calls THEN
        v_process := sqlq_with_last_call(v_process);
    END IF;
    IF v_process.id IS NULL THEN
        PERFORM sqlq_refuse('stale worker: the process is not registered');
    ELSIF current_setting('transaction_isolation') <> 'read committed' AND v_process.kind <> 'inline' THEN
        PERFORM sqlq_refuse('a call for work must run at READ COMMITTED: an older snapshot would miss slots in use');
    ELSIF seq < v_process.seq THEN
        PERFORM sqlq_refuse('stale worker: a later call has been made');
    ELSIF seq > v_process.seq THEN
        v_last_seq := v_process.seq;
        v_process.seq := seq;
        v_dead := CASE WHEN seq % 11 = 1 THEN sqlq_dead_entries(NULL) END;  -- Counting in every call would cost too much.
        IF outcomes @> '[{"pause_key": true}]' THEN
            PERFORM sqlq_pause_keys(process_id, outcomes);
        END IF;
        IF (SELECT min(due_at) FROM sqlq_overrides) <= v_began_at THEN
            PERFORM sqlq_apply_overrides();
        END IF;
        v_filter := sqlq_task_filter(v_process, options);
        IF outcomes <> '[]' THEN
            IF v_process.transactional IS NOT NULL THEN
                PERFORM sqlq_close_tokens(process_id, outcomes);
            END IF;
            v_handed := sqlq_hand_over(v_process, outcomes, idle, v_start_within, v_filter.names, v_filter.is_listed);
            idle := idle - v_handed;
            IF sqlq_record_outcomes(process_id, outcomes) < jsonb_array_length(outcomes) THEN
                v_filter := sqlq_task_filter(v_process, options);  -- An outcome may have added an unknown task.
            END IF;
        END IF;
        v_due := sqlq_due_upkeep();
        IF v_due.has_slots THEN
            PERFORM sqlq_free_expired_slots();
        END IF;
        IF v_due.has_notes THEN
            PERFORM sqlq_follow_notes();
        END IF;
        IF v_process.suspect_id IS NOT NULL THEN
            SELECT max(j.id + 0) INTO v_process.suspect_id FROM sqlq_job_rows j
            WHERE j.state = 'claimed' AND j.process_id = v_process.id AND j.suspect_group IS NOT NULL;
        END IF;
        IF v_due.has_suspects AND idle > 0 AND v_process.suspects IS DISTINCT FROM 'never' THEN
            v_process.suspect_id := coalesce(
                sqlq_claim_suspects(v_process, idle, v_start_within, v_filter.names, v_filter.is_listed), v_process.suspect_id);
        END IF;
        v_claims := v_handed + num_nonnulls(v_process.suspect_id);
        -- A hand-over has seen that no job was ready, and if it took every place that was freed, only upkeep can have changed that.
        IF v_process.suspect_id IS NULL AND idle + ahead > 0 AND v_process.suspects IS DISTINCT FROM 'only'
                AND (v_handed = 0 OR v_handed < jsonb_array_length(outcomes) OR v_due.has_slots OR v_due.has_notes) THEN
            v_claimed := sqlq_claim_ready(v_process, idle, ahead, v_start_within, v_filter.names, v_filter.is_listed);
            v_process.fair_cursors := v_claimed.fair_cursors;
            v_claims := v_claims + v_claimed.taken;
        END IF;
        IF v_process.transactional IS NOT NULL THEN
            PERFORM sqlq_issue_tokens(v_process);
        END IF;
        IF v_takes_census THEN
            PERFORM sqlq_end_census(true);
        ELSIF v_dead IS NOT NULL THEN
            -- Even with no old snapshot, each job leaves a few entries that are stepped over before they can be marked.
            v_dead := sqlq_dead_entries(NULL) - v_dead - 10 * (v_claims + coalesce(jsonb_array_length(outcomes), 0) + 5);
            PERFORM setval('sqlq_waste', coalesce(pg_sequence_last_value('sqlq_waste'), 0) + 11 * v_dead) WHERE v_dead > 0;
        END IF;
        -- Jobs start only after this call returns, so without a promise each rate's window moves by the call's duration.
        IF v_start_within IS NULL AND idle > 0 THEN
            UPDATE sqlq_slots SET expires_at = expires_at + (sqlq_now() - v_began_at) WHERE sqlq_slots.id = ANY (ARRAY(
                SELECT s.id FROM sqlq_slots s WHERE s.places > 0 AND starts_with(s.gate, 'rate:') AND s.job_id = ANY (ARRAY(
                    SELECT j.id FROM sqlq_job_rows j
                    WHERE j.state = 'claimed' AND j.process_id = v_process.id AND j.claim_seq = seq AND j.rate_gate IS NOT NULL))
                FOR UPDATE SKIP LOCKED));
        END IF;
        PERFORM sqlq_save_call(v_process, v_last_seq);
    END IF;

    IF v_claims = 0 THEN
        RETURN;
    ELSIF v_process.fair_cursors IS NOT NULL THEN
        v_fair_order := sqlq_rank_in_laps(v_process.id, v_process.seq);
    END IF;

    RETURN QUERY
    SELECT j.id, j.task, j.queue, j.args, j.meta, j.attempts, date_part('epoch', j.run_at), j.needs_keys, j.holds_slot,
           a.max_attempts, j.max_run_time, j.rate_gate IS NOT NULL OR j.expires_at IS NOT NULL, j.is_long
    FROM sqlq_job_rows j, sqlq_allowed_attempts(j.task, j.max_attempts) a
    WHERE j.state = 'claimed' AND j.process_id = v_process.id AND j.claim_seq = v_process.seq
    ORDER BY j.claim_rank, j.priority, array_position(v_fair_order, j.id), j.id;
END $$;
