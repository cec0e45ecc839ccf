-- sqlq_save_step(job_id, kind, name, value, wait): stores a step, a sleep or a receive unless its name is taken or the job
-- has reached its limits, and ends a receive whose signal or timeout has come.
-- PostgreSQL: the answer is that of sqlq_save_steps, and stored is the step's value.
-- Locks: the caller holds the job.
CREATE OR REPLACE FUNCTION sqlq_save_step(
    p_job_id bigint, p_kind text, p_name text, p_value text, p_wait double precision,
    OUT answer text, OUT stored text, OUT is_progress boolean)
LANGUAGE plpgsql AS $$
DECLARE
    v_now constant timestamptz := sqlq_now();
    v_step sqlq_steps;
BEGIN
    SELECT * INTO v_step FROM sqlq_steps WHERE job_id = p_job_id AND name = p_name;
    is_progress := NOT FOUND;
    IF is_progress THEN
        WITH counted AS (
            UPDATE sqlq_long_jobs SET steps = steps + 1, step_bytes = step_bytes + coalesce(octet_length(p_value), 0)
            WHERE job_id = p_job_id AND steps < sqlq_size_limit('steps')
              AND step_bytes + coalesce(octet_length(p_value), 0) <= sqlq_size_limit('step bytes') RETURNING steps)
        INSERT INTO sqlq_steps (job_id, name, kind, position, stored_at, state, value, due_at)
        SELECT p_job_id, p_name, p_kind, steps, v_now, CASE p_kind WHEN 'step' THEN 'done' ELSE 'waiting' END,
               CASE p_kind WHEN 'step' THEN coalesce(p_value, 'null') END,
               CASE WHEN p_kind = 'sleep' OR (p_kind = 'receive' AND p_wait IS NOT NULL)
                    THEN v_now + make_interval(secs => least(greatest(p_wait, 0), sqlq_size_limit('seconds'))) END
        FROM counted RETURNING * INTO v_step;
        is_progress := FOUND;
    END IF;
    answer := CASE WHEN v_step.kind IS NULL THEN 'full' WHEN v_step.kind <> p_kind THEN 'conflict'
                   WHEN p_kind = 'sleep' AND v_step.due_at <= v_now THEN 'done' ELSE v_step.state END;
    stored := v_step.value;

    IF answer = 'waiting' AND p_kind = 'receive' THEN
        SELECT payload INTO stored FROM sqlq_signals WHERE job_id = p_job_id AND name = p_name ORDER BY id + 0 LIMIT 1;
        IF stored IS NOT NULL THEN
            UPDATE sqlq_long_jobs SET step_bytes = step_bytes + octet_length(stored)
            WHERE job_id = p_job_id AND step_bytes + octet_length(stored) <= sqlq_size_limit('step bytes');
            answer := CASE WHEN FOUND THEN 'done' ELSE 'full' END;
        ELSIF v_step.due_at <= v_now THEN
            answer := 'timed out';
        END IF;
        IF answer IN ('done', 'timed out') THEN
            UPDATE sqlq_steps SET state = answer, value = stored, stored_at = v_now WHERE job_id = p_job_id AND name = p_name;
            is_progress := true;
        END IF;
    END IF;
END $$;
