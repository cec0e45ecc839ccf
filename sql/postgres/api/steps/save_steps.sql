-- sqlq_save_steps(process_id, seq, entries): stores the progress of jobs that the process holds, which stay claimed.
-- entries is a JSON array of objects, each with a job's "id" and a "kind":
--   'step'        stores "value", a string of JSON, under "name"
--   'sleep'       begins a wait of "wait" seconds under "name"
--   'receive'     takes the first signal of that "name". With none it waits, for "wait" seconds if that is given.
--   'checkpoint'  replaces the job's checkpoint with "value". Give "resumes": false if a rerun would not go on from it.
-- What a name first gets, it keeps, so a call is safe to repeat. seq must rise with each call, and is not that of sqlq_work.
-- Each entry gets a row: its number from 1, the answer, the stored value unless that is the one given, and is_cancelled.
--   'done', 'timed out'  The job goes on.
--   'waiting'            The worker must stop the job, and give the outcome 'waiting' with this "name".
--   'conflict', 'full'   Nothing was stored: the name belongs to another kind, or the job has reached its limits.
--   'lost'               The process does not hold the job.
-- Progress resets a job's count of crashes.
-- Locks: waits for the jobs, in id order.
CREATE OR REPLACE FUNCTION sqlq_save_steps(process_id bigint, seq bigint, entries jsonb)
RETURNS TABLE (number bigint, answer text, value text, is_cancelled boolean)
LANGUAGE plpgsql SET search_path FROM CURRENT
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_hashjoin = off SET enable_mergejoin = off
SET plan_cache_mode = force_generic_plan SET jit = off  -- sqlq_work_on says why.
AS $$
DECLARE
    v_entry record;
    v_job record;
    v_saved record;
    v_is_progress boolean;
BEGIN
    IF jsonb_typeof(entries) IS DISTINCT FROM 'array' OR seq IS NULL THEN
        PERFORM sqlq_refuse('seq must be a number, and entries a JSON array');
    END IF;
    FOR v_entry IN
        SELECT * FROM ROWS FROM (jsonb_to_recordset(entries) AS (id bigint, kind text, name text, value text, wait double precision, resumes boolean))
            WITH ORDINALITY ORDER BY id, ordinality
    LOOP
        IF (v_entry.kind = 'checkpoint' OR (v_entry.kind IN ('step', 'sleep', 'receive')
                                            AND octet_length(v_entry.name) BETWEEN 1 AND sqlq_size_limit('name bytes'))) IS NOT TRUE THEN
            PERFORM sqlq_refuse('each entry needs a known "kind", and a "name" of 1 to ' || sqlq_size_limit('name bytes') || ' bytes');
        ELSIF octet_length(v_entry.value) > sqlq_size_limit('args bytes') THEN
            PERFORM sqlq_refuse('a value is larger than ' || sqlq_size_limit('args bytes') || ' bytes');
        END IF;
        SELECT j.is_long AND j.expires_at IS NULL AS has_begun, j.crashes, j.cancel_requested INTO v_job FROM sqlq_job_rows j
        WHERE j.id = v_entry.id AND j.process_id + 0 = sqlq_save_steps.process_id FOR UPDATE;
        number := v_entry.ordinality;
        is_cancelled := v_job.cancel_requested IS TRUE;
        answer := 'lost';
        value := NULL;
        v_is_progress := false;
        IF NOT v_job.has_begun THEN
            PERFORM sqlq_begin_steps(v_entry.id);
        END IF;
        IF v_job.has_begun IS NOT NULL AND v_entry.kind = 'checkpoint' THEN
            v_is_progress := sqlq_save_checkpoint(process_id, seq, v_entry.id, coalesce(v_entry.value, 'null')) AND v_entry.resumes IS NOT FALSE;
            answer := 'done';
        ELSIF v_job.has_begun IS NOT NULL THEN
            v_saved := sqlq_save_step(v_entry.id, v_entry.kind, v_entry.name, v_entry.value, v_entry.wait);
            answer := v_saved.answer;
            value := nullif(v_saved.stored, v_entry.value);
            v_is_progress := v_saved.is_progress;
        END IF;
        IF v_is_progress AND v_job.crashes > 0 THEN
            UPDATE sqlq_job_rows SET crashes = 0, lone_crashes = 0 WHERE id = v_entry.id;
        END IF;
        RETURN NEXT;
    END LOOP;
END $$;
