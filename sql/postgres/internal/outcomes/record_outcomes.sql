-- sqlq_record_outcomes(process_id, outcomes): records the outcomes of jobs that the process holds, and ignores the rest.
-- PostgreSQL: it returns the number of successes.
-- Locks: waits for the jobs, in id order as a cancel does. Then as sqlq_end_claims.
CREATE OR REPLACE FUNCTION sqlq_record_outcomes(p_process_id bigint, p_outcomes jsonb) RETURNS integer
LANGUAGE plpgsql AS $$
DECLARE
    v_finished bigint[];
    v_run_times double precision[];
    v_details jsonb;
    v_others jsonb;
    v_any_is_bad boolean;
BEGIN
    IF jsonb_typeof(p_outcomes) <> 'array' THEN
        PERFORM sqlq_refuse('outcomes must be a JSON array');
    END IF;
    SELECT array_agg(id) FILTER (WHERE outcome = 'finished' AND id IS NOT NULL),
           array_agg(CASE WHEN run_time BETWEEN 0 AND 1e9 THEN run_time ELSE -1 END) FILTER (WHERE outcome = 'finished' AND id IS NOT NULL),
           jsonb_object_agg(o ->> 'id', o) FILTER (WHERE outcome = 'finished' AND o ?| '{result,error}'),
           jsonb_object_agg(o ->> 'id', o) FILTER (WHERE outcome <> 'finished' AND id IS NOT NULL),
           bool_or((outcome IN ('finished', 'errored', 'timed out', 'will retry', 'gave up', 'failed', 'discarded', 'snoozed',
                                'released', 'interrupted', 'stalled', 'unknown', 'unfit', 'keyed', 'waiting')) IS NOT TRUE)
    INTO v_finished, v_run_times, v_details, v_others, v_any_is_bad
    FROM (SELECT (o ->> 'id')::bigint AS id, o ->> 'outcome' AS outcome, (o ->> 'run_time')::double precision AS run_time, o
          FROM jsonb_array_elements(p_outcomes) o ORDER BY 1) given;
    IF v_any_is_bad THEN
        PERFORM sqlq_refuse('each outcome needs an "id" and a known "outcome"');
    END IF;

    IF v_others IS NOT NULL THEN
        PERFORM FROM sqlq_job_rows
        WHERE id = ANY (v_finished || ARRAY(SELECT jsonb_object_keys(v_others)::bigint)) AND process_id + 0 = p_process_id
        ORDER BY id FOR UPDATE;
        PERFORM sqlq_settle_claims(p_process_id, v_others);
    END IF;
    IF v_finished IS NULL THEN
        RETURN 0;
    END IF;
    RETURN sqlq_set_ending('finished', v_finished, p_process_id, v_details, v_run_times);
END $$;
