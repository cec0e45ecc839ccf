-- sqlq_settle_claim(process_id, job_id, outcome, error, wait, limit_key, rate_key, key_rule, company): takes a job that
-- did not succeed from its process, and decides what follows. A job that will run again is put back in line, and null is
-- returned. Otherwise it returns the ending, which the caller must pass to sqlq_set_ending.
-- company is the number of jobs, with this one, that may have caused a crash or a stall.
-- Does nothing unless the process holds the job.
-- Locks: waits for the job and its slots; tries its unique key.
CREATE OR REPLACE FUNCTION sqlq_settle_claim(
    p_process_id bigint, p_job_id bigint, p_outcome text, p_error text DEFAULT NULL,
    p_wait double precision DEFAULT NULL, p_limit_key text DEFAULT NULL, p_rate_key text DEFAULT NULL,
    p_key_rule text DEFAULT NULL, p_company integer DEFAULT NULL)
RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    v_now constant timestamptz := sqlq_now();
    v_crashed constant boolean := p_outcome IN ('crashed', 'crashed alone');
    v_retriable constant boolean := p_outcome IN ('errored', 'timed out', 'will retry');
    v_job record;
    v_ending text;
    v_wait double precision;
    v_suspect_group integer;
    v_is_left boolean := false;
BEGIN
    SELECT j.task, j.attempts, j.crashes, j.lone_crashes, j.holds_slot, j.needs_keys, j.cancel_requested, j.unique_key,
           j.queue, j.priority, j.suspect_group, t.key_rule, t.name IS NOT NULL AS is_published,
           t.key_rule <> p_key_rule OR (t.limit_to IS NOT NULL AND coalesce(t.limit_key, p_limit_key, j.limit_key) IS NULL)
               OR (t.rate_to IS NOT NULL AND coalesce(t.rate_key, p_rate_key, j.rate_key) IS NULL) AS has_wrong_keys,
           date_part('epoch', v_now - coalesce(j.unknown_since, v_now)) AS unknown_for,
           a.max_attempts, t.rerun_interrupted, t.wants_reports
    INTO v_job
    FROM sqlq_job_rows j LEFT JOIN sqlq_tasks t ON t.name = j.task, sqlq_allowed_attempts(j.task, j.max_attempts) a
    WHERE j.id = p_job_id AND j.process_id = p_process_id
    FOR UPDATE OF j;
    IF NOT FOUND THEN
        RETURN NULL;
    END IF;
    IF v_job.holds_slot THEN
        PERFORM sqlq_expire_slots(ARRAY[p_job_id]);
    END IF;
    IF p_outcome = 'keyed' AND v_job.has_wrong_keys THEN
        p_outcome := 'unknown';
        p_error := 'Unknown task: its limit or rate is from another release than the worker''s';
    END IF;
    IF p_outcome = 'unknown' AND v_job.is_published THEN
        INSERT INTO sqlq_unknown_tasks (process_id, task, queue, priority)
        VALUES (p_process_id, v_job.task, v_job.queue, v_job.priority)
        ON CONFLICT (process_id, task) DO UPDATE SET queue = excluded.queue, priority = excluded.priority;
        v_is_left := v_job.task IN (SELECT task FROM sqlq_left_tasks(p_process_id));
    END IF;

    IF v_job.cancel_requested AND p_outcome <> 'gave up' THEN
        v_ending := 'cancelled';
    ELSIF p_outcome = 'discarded' THEN
        v_ending := 'discarded';
    ELSIF v_is_left THEN  -- Another worker may know the task, so the job need not wait.
        v_suspect_group := v_job.suspect_group;
    ELSIF p_outcome IN ('failed', 'gave up') OR (p_outcome IN ('errored', 'timed out') AND v_job.attempts >= v_job.max_attempts)
            OR (p_outcome = 'unknown' AND v_job.unknown_for >= 3600) THEN
        v_ending := 'failed';
    ELSIF v_retriable THEN
        v_wait := coalesce(p_wait, 5 + v_job.attempts::float8 ^ 4);
    ELSIF p_outcome = 'snoozed' THEN
        v_wait := p_wait;
    ELSIF p_outcome = 'unknown' THEN
        v_wait := least(5 + v_job.unknown_for, 60);
    ELSIF (v_crashed OR p_outcome IN ('interrupted', 'stalled')) AND NOT v_job.rerun_interrupted AND NOT v_job.needs_keys THEN
        v_ending := 'failed';
        p_error := 'Interrupted: its process ended, and the task does not allow a rerun';
    ELSIF p_outcome = 'crashed alone' AND v_job.lone_crashes >= 2 THEN
        v_ending := 'failed';
        p_error := 'Crashed: its process died 3 times while running no other job';
    ELSIF p_outcome = 'stalled' OR (v_crashed AND (v_job.crashes >= 1 OR v_job.suspect_group IS NOT NULL)) THEN
        -- Each time, the suspects are split in two, until the one to blame is alone.
        v_suspect_group := least(greatest((p_company + 1) / 2, 1), v_job.suspect_group);
        v_wait := 0;
    ELSE  -- The job has not run to an end, so a suspect remains one.
        v_suspect_group := v_job.suspect_group;
    END IF;
    IF v_crashed THEN
        p_error := coalesce(p_error, 'Crashed: its process died');
    END IF;
    IF v_job.wants_reports AND NOT v_job.needs_keys AND p_error IS NOT NULL
            AND p_outcome IN ('crashed', 'crashed alone', 'timed out', 'interrupted', 'stalled') THEN
        PERFORM sqlq_enqueue_report(p_job_id, p_outcome, p_error, v_ending IS NOT DISTINCT FROM 'failed');
    END IF;
    IF v_ending = 'failed' OR (v_retriable AND v_ending IS NULL) THEN
        UPDATE sqlq_processes
        SET failed = failed + (v_ending IS NOT NULL)::integer, retried = retried + (v_ending IS NULL)::integer
        WHERE id = p_process_id;
    END IF;

    -- A job claimed only for its keys still owns its unique key, and cannot end while a producer relies on it.
    IF v_job.unique_key IS NOT NULL AND v_ending IS NOT NULL THEN
        IF sqlq_lock_unique_key(v_job.task, v_job.unique_key, p_job_id) THEN
            DELETE FROM sqlq_unique_keys WHERE task = v_job.task AND unique_key = v_job.unique_key AND job_id = p_job_id;
        ELSE
            v_ending := NULL;
            p_outcome := 'released';
        END IF;
    END IF;

    v_wait := CASE WHEN v_wait IS NOT NULL THEN greatest(least(v_wait, sqlq_size_limit('seconds')), 0) END;
    UPDATE sqlq_job_rows
    SET state = CASE WHEN v_ending IS NOT NULL THEN state
                     WHEN v_wait > 0 OR v_suspect_group IS NOT NULL THEN 'scheduled' ELSE 'ready' END,
        suspect_group = v_suspect_group, wait_kind = CASE WHEN v_suspect_group IS NOT NULL THEN 'suspect' END,
        waits_on = CASE WHEN v_suspect_group IS NOT NULL THEN 'empty worker' END,
        process_id = NULL, claim_seq = NULL, claim_rank = NULL, holds_slot = false, needs_keys = false,
        attempts = attempts - (NOT v_retriable AND p_outcome NOT IN ('failed', 'gave up'))::integer,
        crashes = crashes + v_crashed::integer,
        lone_crashes = lone_crashes + (p_outcome = 'crashed alone')::integer,
        run_at = coalesce(v_now + make_interval(secs => v_wait), run_at),
        due_at = CASE WHEN v_wait > 0 THEN v_now + make_interval(secs => v_wait) END,
        started_at = CASE WHEN attempts > 1 OR p_outcome NOT IN ('released', 'unknown', 'keyed') THEN started_at END,
        unknown_since = CASE p_outcome WHEN 'unknown' THEN coalesce(unknown_since, v_now)
                                       WHEN 'released' THEN unknown_since END,
        error = coalesce(left(p_error, sqlq_size_limit('error characters')), error),
        errors = CASE WHEN p_error IS NULL OR p_outcome = 'unknown' THEN errors ELSE (
            (coalesce(errors, '[]')::jsonb || jsonb_build_object(
                'attempt', attempts, 'at', date_part('epoch', v_now),
                'error', left(p_error, sqlq_size_limit('listed error characters'))))
            - -(sqlq_size_limit('listed errors') + 1))::text END,
        limit_key = coalesce(CASE p_outcome WHEN 'keyed' THEN left(p_limit_key, sqlq_size_limit('key bytes')) END, limit_key),
        rate_key = coalesce(CASE p_outcome WHEN 'keyed' THEN left(p_rate_key, sqlq_size_limit('key bytes')) END, rate_key),
        key_rule = CASE p_outcome WHEN 'keyed' THEN coalesce(left(p_key_rule, sqlq_size_limit('key bytes')), v_job.key_rule)
                   ELSE key_rule END
    WHERE id = p_job_id;
    IF v_ending IS NULL AND (v_wait > 0) IS NOT TRUE THEN
        PERFORM sqlq_wake();
    END IF;
    RETURN v_ending;
END $$;
