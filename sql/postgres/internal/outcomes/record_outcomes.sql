-- sqlq_record_outcomes(process_id, outcomes): records the outcomes of jobs that the process holds and ignores the rest.
-- Successes move to history in one statement; sqlq_settle_claim takes the others one by one. Returns the successes.
-- Locks: waits for the jobs, in id order as a cancel does, and for their slots.
CREATE OR REPLACE FUNCTION sqlq_record_outcomes(p_process_id bigint, p_outcomes jsonb) RETURNS integer
LANGUAGE plpgsql AS $$
DECLARE
    v_now constant timestamptz := sqlq_now();
    v_count integer := 0;
    v_finished bigint[];
    v_details jsonb;
    v_others jsonb[];
    v_holders bigint[];
    v_key_owners bigint[];
BEGIN
    IF jsonb_typeof(p_outcomes) <> 'array' THEN
        PERFORM sqlq_refuse('outcomes must be a JSON array');
    END IF;
    SELECT array_agg((o ->> 'id')::bigint) FILTER (WHERE o ->> 'outcome' = 'finished'),
           jsonb_object_agg(o ->> 'id', o) FILTER (WHERE o ->> 'outcome' = 'finished' AND o ?| '{result,error}'),
           array_agg(o) FILTER (WHERE o ->> 'outcome' IS DISTINCT FROM 'finished')
    INTO v_finished, v_details, v_others
    FROM jsonb_array_elements(p_outcomes) o;

    IF v_others IS NOT NULL THEN
        PERFORM FROM sqlq_job_rows
        WHERE id = ANY (v_finished || ARRAY(SELECT (o ->> 'id')::bigint FROM unnest(v_others) o))
          AND process_id = p_process_id
        ORDER BY id FOR UPDATE;
        PERFORM CASE
            WHEN o ->> 'outcome' IN ('errored', 'timed out', 'failed', 'discarded', 'snoozed',
                                     'released', 'interrupted', 'unknown', 'keyed')
            THEN sqlq_settle_claim(p_process_id, (o ->> 'id')::bigint, o ->> 'outcome', o ->> 'error',
                             (o ->> 'wait')::float8, o ->> 'limit_key', o ->> 'rate_key')
            ELSE sqlq_refuse('each outcome needs an "id" and a known "outcome"') END
        FROM unnest(v_others) o;
    END IF;

    IF v_finished IS NOT NULL THEN
        WITH done AS (
            DELETE FROM sqlq_job_rows WHERE id = ANY (v_finished) AND process_id = p_process_id RETURNING *
        ), kept AS (
            INSERT INTO sqlq_finished_rows
            SELECT id, created_at, run_at, started_at, v_now, priority, attempts, crashes, queue, task, args, meta,
                   v_details -> id::text ->> 'result', left(v_details -> id::text ->> 'error', 16000), errors
            FROM done WHERE (SELECT preserve_finished_jobs FROM sqlq_settings WHERE id = 1)
        )
        SELECT count(*), array_agg(id) FILTER (WHERE holds_slot), array_agg(id) FILTER (WHERE unique_key IS NOT NULL)
        INTO v_count, v_holders, v_key_owners FROM done;

        IF v_holders IS NOT NULL THEN
            PERFORM sqlq_expire_slots(v_holders);
        END IF;
        IF v_key_owners IS NOT NULL THEN  -- only a worker that ignored needs_keys leaves these
            DELETE FROM sqlq_unique_keys WHERE job_id = ANY (v_key_owners);
        END IF;
    END IF;
    RETURN v_count;
END $$;
