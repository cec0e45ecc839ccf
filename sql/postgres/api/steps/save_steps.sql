-- sqlq_save_steps(process_id, seq, entries): stores what jobs that the process holds have done. They stay claimed.
-- entries is a JSON array of objects, each with a job's "id" and a "kind". A "value" is a string of JSON.
--   'step'         stores "value" under "name". With "state": "failed", it is an error that the job has gone past.
--   'sleep'        begins a wait of "wait" seconds under "name"
--   'receive'      takes the first signal of that "name". With none it waits, for "wait" seconds if that is given.
--   'receive_any'  does so for an array of signals' names, which is its "value". It stores the first one's [name, payload].
--   'join'         waits in the same way for an array of jobs' ids to end. With a "state", 'done' or 'failed', it stores "value".
--   'forget'       deletes the error or the waiting join under "name", and any later errors, unless another step has come since
--   'drop'         deletes only the error under "name", whatever has come since
--   'checkpoint'   replaces the job's checkpoint with "value". Give "resumes": false if a rerun would not go on from it.
--   'progress'     replaces the job's progress with "value"
-- What a name first ends with, it keeps, so a call is safe to repeat. seq must rise with each call, and is not that of sqlq_work.
-- Each entry gets a row: its number from 1, the answer, the stored value unless that is the one given, and is_cancelled.
--   'done', 'failed', 'timed out'  The job goes on. A join that has timed out is still stored as waiting.
--   'ended'                        So is one whose jobs have all ended, and sqlq_list_joined has their results.
--   'waiting'                      The worker must stop the job, and give the outcome 'waiting' with this "name".
--   'conflict', 'full'             Nothing changed: the name has another kind or a later step, or the job has reached its limits.
--   'lost'                         The process does not hold the job.
-- Anything new but progress resets a job's count of crashes. A job needs a worker with workflows once it has a join, a receive_any,
-- a step with a "state", or a value with one of pysqlq's own type tags.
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
        SELECT * FROM ROWS FROM (
            jsonb_to_recordset(entries) AS (id bigint, kind text, name text, state text, value text, wait double precision, resumes boolean))
        WITH ORDINALITY ORDER BY id, ordinality
    LOOP
        IF (v_entry.kind IN ('checkpoint', 'progress') OR (v_entry.kind IN ('step', 'sleep', 'receive', 'receive_any', 'join', 'forget', 'drop')
                                                           AND octet_length(v_entry.name) BETWEEN 1 AND sqlq_size_limit('name bytes'))) IS NOT TRUE THEN
            PERFORM sqlq_refuse('each entry needs a known "kind", and a "name" of 1 to ' || sqlq_size_limit('name bytes') || ' bytes');
        ELSIF octet_length(v_entry.value) > sqlq_size_limit('args bytes') THEN
            PERFORM sqlq_refuse('a value is larger than ' || sqlq_size_limit('args bytes') || ' bytes');
        ELSIF v_entry.state IS NOT NULL OR v_entry.kind IN ('receive_any', 'join', 'progress') THEN
            PERFORM sqlq_check_entry(v_entry.kind, v_entry.state, v_entry.value);
        END IF;
        SELECT j.is_long, j.expires_at, j.crashes, j.cancel_requested, j.needs_workflows INTO v_job FROM sqlq_job_rows j
        WHERE j.id = v_entry.id AND j.process_id + 0 = sqlq_save_steps.process_id FOR UPDATE;
        number := v_entry.ordinality;
        is_cancelled := v_job.cancel_requested IS TRUE;
        answer := 'done';
        value := NULL;
        v_is_progress := false;
        IF v_job.is_long IS NULL THEN
            answer := 'lost';
        ELSIF v_entry.kind = 'progress' THEN
            PERFORM sqlq_save_progress(process_id, seq, v_entry.id, v_entry.value, v_job.is_long);
        ELSIF v_entry.kind = 'drop' THEN
            PERFORM sqlq_drop_error(v_entry.id, v_entry.name);
        ELSIF v_entry.kind = 'forget' THEN
            answer := sqlq_forget_error(v_entry.id, v_entry.name);
        ELSE
            IF NOT v_job.is_long OR v_job.expires_at IS NOT NULL THEN
                PERFORM sqlq_begin_steps(v_entry.id);
            END IF;
            IF NOT v_job.needs_workflows AND (v_entry.kind IN ('receive_any', 'join') OR v_entry.state IS NOT NULL
                                              OR strpos(v_entry.value, '"$type":"pysqlq.') > 0) THEN
                UPDATE sqlq_job_rows SET needs_workflows = true WHERE id = v_entry.id;
            END IF;
            IF v_entry.kind = 'checkpoint' THEN
                v_is_progress := sqlq_save_checkpoint(process_id, seq, v_entry.id, coalesce(v_entry.value, 'null')) AND v_entry.resumes IS NOT FALSE;
            ELSE
                v_saved := sqlq_store_step(v_entry.id, v_entry.kind, v_entry.name, v_entry.state, v_entry.value, v_entry.wait);
                answer := v_saved.answer;
                value := nullif(v_saved.stored, v_entry.value);
                v_is_progress := v_saved.is_progress;
            END IF;
        END IF;
        IF v_is_progress AND v_job.crashes > 0 THEN
            UPDATE sqlq_job_rows SET crashes = 0, lone_crashes = 0 WHERE id = v_entry.id;
        END IF;
        RETURN NEXT;
    END LOOP;
END $$;
