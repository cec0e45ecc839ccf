-- sqlq_record_outcomes(process_id, outcomes): records the outcomes of jobs that the process holds and ignores the rest.
-- Successes end together, and sqlq_settle_claim takes the others one by one. Returns the number of successes.
-- Locks: waits for the jobs, in id order as a cancel does, and for their slots.
CREATE OR REPLACE FUNCTION sqlq_record_outcomes(p_process_id bigint, p_outcomes jsonb) RETURNS integer
LANGUAGE plpgsql AS $$
DECLARE
    v_finished bigint[];
    v_details jsonb;
    v_others jsonb[];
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
        IF EXISTS (SELECT FROM unnest(v_others) o WHERE (o ->> 'outcome' IN (
                'errored', 'timed out', 'will retry', 'gave up', 'failed', 'discarded', 'snoozed', 'released',
                'interrupted', 'stalled', 'unknown', 'keyed'
        )) IS NOT TRUE) THEN
            PERFORM sqlq_refuse('each outcome needs an "id" and a known "outcome"');
        END IF;
        PERFORM sqlq_set_ending(ending, array_agg(id)) FROM (
            SELECT (o ->> 'id')::bigint AS id, sqlq_settle_claim(
                       p_process_id, (o ->> 'id')::bigint, o ->> 'outcome', o ->> 'error',
                       (o ->> 'wait')::float8, o ->> 'limit_key', o ->> 'rate_key', o ->> 'key_rule',
                       (o ->> 'company')::integer) AS ending
            FROM unnest(v_others) o) settled
        WHERE ending IS NOT NULL GROUP BY ending;
    END IF;
    IF v_finished IS NULL THEN
        RETURN 0;
    END IF;
    RETURN sqlq_set_ending('finished', v_finished, p_process_id, v_details);
END $$;
