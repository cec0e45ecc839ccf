-- sqlq_store_step(job_id, kind, name, state, value, wait): stores a step or a wait unless its name is
-- taken or the job has reached its limits. A wait that is already there takes the entry's signals, jobs or state, since the job's
-- code may have changed. A wait for signals then ends if one of them or its timeout has come.
-- PostgreSQL: the answer is that of sqlq_save_steps, and stored is the step's value.
-- Locks: the caller holds the job.
CREATE OR REPLACE FUNCTION sqlq_store_step(
    p_job_id bigint, p_kind text, p_name text, p_state text, p_value text, p_wait double precision,
    OUT answer text, OUT stored text, OUT is_progress boolean)
LANGUAGE plpgsql AS $$
DECLARE
    v_now constant timestamptz := sqlq_now();
    v_state text := coalesce(p_state, CASE p_kind WHEN 'step' THEN 'done' ELSE 'waiting' END);
    v_value text := CASE WHEN p_kind NOT IN ('sleep', 'receive') THEN coalesce(p_value, 'null') END;
    v_received text;
    v_step sqlq_steps;
BEGIN
    SELECT * INTO v_step FROM sqlq_steps WHERE job_id = p_job_id AND name = p_name;
    is_progress := NOT FOUND;
    IF is_progress THEN
        WITH counted AS (
            UPDATE sqlq_long_jobs SET steps = steps + 1, step_bytes = step_bytes + coalesce(octet_length(v_value), 0)
            WHERE job_id = p_job_id AND steps < sqlq_size_limit('steps')
              AND step_bytes + coalesce(octet_length(v_value), 0) <= sqlq_size_limit('step bytes') RETURNING steps)
        INSERT INTO sqlq_steps (job_id, name, kind, position, stored_at, state, value, due_at)
        SELECT p_job_id, p_name, p_kind, steps, v_now, v_state, v_value,
               CASE WHEN p_kind = 'sleep' OR (v_state = 'waiting' AND p_wait IS NOT NULL)
                    THEN v_now + make_interval(secs => least(greatest(p_wait, 0), sqlq_size_limit('seconds'))) END
        FROM counted RETURNING * INTO v_step;
        is_progress := FOUND;
    END IF;
    answer := CASE WHEN v_step.kind IS NULL THEN 'full' WHEN v_step.kind <> p_kind THEN 'conflict'
                   WHEN p_kind = 'sleep' AND v_step.due_at <= v_now THEN 'done' ELSE v_step.state END;
    stored := v_step.value;
    IF answer <> 'waiting' OR p_kind = 'sleep' THEN
        RETURN;
    END IF;

    IF p_kind <> 'join' THEN
        v_received := sqlq_received(p_job_id, p_kind, p_name, v_value);
        v_state := CASE WHEN v_received IS NOT NULL THEN 'done' WHEN v_step.due_at <= v_now THEN 'timed out' ELSE v_state END;
        v_value := CASE v_state WHEN 'waiting' THEN v_value ELSE v_received END;
    ELSIF v_state = 'waiting' AND (is_progress OR v_value <> stored) THEN
        PERFORM sqlq_add_joins(p_job_id, sqlq_read_ids(v_value::jsonb), false);
    END IF;
    IF v_state <> 'waiting' OR v_value <> stored THEN
        UPDATE sqlq_long_jobs SET step_bytes = step_bytes + growth
        FROM (SELECT coalesce(octet_length(v_value), 0) - coalesce(octet_length(stored), 0) AS growth) change
        WHERE job_id = p_job_id AND step_bytes + growth <= sqlq_size_limit('step bytes');
        IF NOT FOUND THEN
            answer := 'full';
            RETURN;
        END IF;
        UPDATE sqlq_steps SET state = v_state, value = v_value, stored_at = v_now WHERE job_id = p_job_id AND name = p_name;
        answer := v_state;
        stored := v_value;
        is_progress := is_progress OR v_state <> 'waiting';
    END IF;
    IF answer = 'waiting' AND p_kind = 'join' THEN
        answer := CASE WHEN sqlq_awaited_join(stored) IS NULL THEN 'ended' WHEN v_step.due_at <= v_now THEN 'timed out' ELSE answer END;
    END IF;
END $$;
