-- sqlq_close_tokens(process_id, outcomes): deletes the tokens of the claims that these outcomes are about to end, so that
-- nobody can complete them later. Where a token overrules an outcome, it takes the job from the process itself:
--   A job that was completed finishes.
--   A job whose worker says that it called sqlq_complete, but which was not completed, has erred.
-- PostgreSQL: a job whose token an open transaction holds stays claimed, by process -1, with its outcome kept and a note.
-- Returns how many jobs finished.
-- Locks: if there are tokens, waits for all the outcomes' jobs in id order, and tries the tokens. Then as sqlq_record_outcomes.
CREATE OR REPLACE FUNCTION sqlq_close_tokens(p_process_id bigint, p_outcomes jsonb) RETURNS integer
LANGUAGE plpgsql AS $$
DECLARE
    v_by_id jsonb;
    v_ids bigint[];
    v_closed bigint[];
    v_overruling jsonb;
BEGIN
    SELECT jsonb_object_agg(job_id, o), array_agg(job_id) INTO v_by_id, v_ids
    FROM jsonb_array_elements(CASE jsonb_typeof(p_outcomes) WHEN 'array' THEN p_outcomes END) o, LATERAL (
        SELECT job_id FROM sqlq_tokens WHERE job_id = (o ->> 'id')::bigint
          AND (SELECT process_id FROM sqlq_job_rows WHERE id = job_id) = p_process_id OFFSET 0) token;
    IF v_ids IS NULL THEN
        RETURN 0;
    END IF;
    PERFORM FROM sqlq_job_rows WHERE id = ANY (ARRAY(SELECT (o ->> 'id')::bigint FROM jsonb_array_elements(p_outcomes) o))
      AND process_id + 0 = p_process_id ORDER BY id FOR UPDATE;
    WITH closed AS (
        DELETE FROM sqlq_tokens WHERE job_id = ANY (ARRAY(SELECT job_id FROM sqlq_tokens WHERE job_id = ANY (v_ids) FOR UPDATE SKIP LOCKED))
        RETURNING job_id, is_completed, result, v_by_id -> job_id::text AS given)
    SELECT array_agg(job_id), jsonb_agg(jsonb_build_object('run_time', given -> 'run_time') || CASE
               WHEN is_completed THEN jsonb_build_object('id', job_id, 'outcome', 'finished', 'result', coalesce(result, given ->> 'result'))
               ELSE jsonb_build_object('id', job_id, 'outcome', 'errored', 'error', 'Rolled back: the transaction that completed it did not commit')
           END) FILTER (WHERE is_completed OR given @> '{"outcome": "finished", "completed": true}')
    INTO v_closed, v_overruling FROM closed;

    v_ids := ARRAY(SELECT unnest(v_ids) EXCEPT SELECT unnest(v_closed));
    IF v_ids <> '{}' THEN
        PERFORM sqlq_mark_long(v_ids);
        UPDATE sqlq_job_rows SET process_id = -1 WHERE id = ANY (v_ids);
        UPDATE sqlq_long_jobs SET outcome = (v_by_id -> job_id::text) || '{"completed": true}' WHERE job_id = ANY (v_ids);
        INSERT INTO sqlq_notes (kind, subject_id, due_at) SELECT 'commit', unnest(v_ids), sqlq_now();
    END IF;
    RETURN CASE WHEN v_overruling IS NULL THEN 0 ELSE sqlq_record_outcomes(p_process_id, v_overruling) END;
END $$;
