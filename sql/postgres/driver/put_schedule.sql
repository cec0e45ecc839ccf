-- sqlq_put_schedule(name, schedule, task, args, options, catch_up, stored): adds or replaces a recurring task.
-- A new schedule, or a changed one, starts from now. A stored one must name a published task.
-- Locks: waits for the schedule's row.
CREATE OR REPLACE FUNCTION sqlq_put_schedule(
    p_name text, p_schedule text, p_task text, p_args text, p_options text, p_catch_up double precision, p_stored boolean)
RETURNS void LANGUAGE plpgsql SET search_path FROM CURRENT
SET enable_seqscan = off SET jit = off  -- A plan made while there were few schedules would go on reading them all.
AS $$
BEGIN
    IF (octet_length(p_name) BETWEEN 1 AND sqlq_size_limit('name bytes')
            AND octet_length(p_schedule) BETWEEN 1 AND sqlq_size_limit('name bytes')) IS NOT TRUE THEN
        PERFORM sqlq_refuse(
            'a recurring task needs a name and a schedule, each text of 1 to ' || sqlq_size_limit('name bytes') || ' bytes');
    ELSIF p_catch_up < 0 THEN
        PERFORM sqlq_refuse('catch_up must be null, or zero or more seconds');
    ELSIF p_stored AND NOT EXISTS (SELECT FROM sqlq_tasks WHERE name = p_task) THEN
        PERFORM sqlq_refuse('a stored schedule must name a task that supervise or migrate has published');
    ELSIF EXISTS (SELECT FROM sqlq_schedules WHERE name = p_name AND stored <> p_stored) THEN
        IF NOT p_stored OR EXISTS (SELECT FROM sqlq_processes WHERE schedules ? p_name) THEN
            PERFORM sqlq_refuse('a configured schedule and a stored one cannot share a name');
        END IF;
    END IF;
    PERFORM sqlq_check_json(ARRAY[p_args], 'arguments', sqlq_size_limit('args bytes'), sqlq_size_limit('args depth'));
    IF jsonb_strip_nulls(sqlq_check_options(p_options)) ?| '{wait,run_at}' THEN
        PERFORM sqlq_refuse('a recurring task takes neither "wait" nor "run_at"');
    ELSIF jsonb_strip_nulls(sqlq_check_options(p_options)) ?| '{after,batch}' THEN
        PERFORM sqlq_refuse('a recurring task takes neither "after" nor "batch"');
    ELSIF sqlq_check_options(p_options) ->> 'expires_at' IS NOT NULL THEN
        PERFORM sqlq_refuse('a recurring task takes "expires_in", and not "expires_at"');
    END IF;
    INSERT INTO sqlq_schedules AS s (name, stored, schedule, task, args, options, catch_up, cursor_at)
    VALUES (p_name, p_stored, p_schedule, p_task, p_args, p_options, p_catch_up, sqlq_now())
    ON CONFLICT (name) DO UPDATE
    SET stored = p_stored, schedule = p_schedule, task = p_task, args = p_args, options = p_options, catch_up = p_catch_up,
        next_at = 0,
        cursor_at = CASE WHEN s.schedule = p_schedule AND s.stored = p_stored THEN s.cursor_at
                         ELSE greatest(s.cursor_at, excluded.cursor_at) END;
END $$;
