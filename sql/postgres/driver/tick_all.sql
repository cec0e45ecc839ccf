-- sqlq_tick_all(process_id, ticks): enqueues one tick each of many recurring tasks, and notes that it is done, all or none.
-- ticks is a JSON array with one object for each task, whose keys are name, tick_at, schedule, task, args, options and next_at.
-- A scheduler passes its own configured definition, since two releases overlap in a deploy. For a stored schedule it passes no task.
-- A tick is turned down if it is done, not yet due, or later than catch_up allows.
-- next_at says when to look at a stored schedule again, in whole seconds since 1970. It is kept even where the tick is
-- left out or turned down, unless the schedule's text has changed.
-- Returns a row for each tick that was enqueued: name and job_id.
-- Locks: waits for the schedules' rows, in the order of their names, then as sqlq_enqueue_all.
CREATE OR REPLACE FUNCTION sqlq_tick_all(p_process_id bigint, p_ticks text) RETURNS TABLE (name text, job_id bigint)
LANGUAGE plpgsql SET search_path FROM CURRENT
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_hashjoin = off SET enable_mergejoin = off
SET plan_cache_mode = force_generic_plan SET jit = off  -- sqlq_work_on says why.
AS $$
#variable_conflict use_column
DECLARE
    v_now constant timestamptz := sqlq_now();
    v_ticks constant jsonb := p_ticks;
    v_names constant text[] := ARRAY(SELECT jsonb_array_elements(v_ticks) ->> 'name');
    v_started_at constant timestamptz := (SELECT started_at FROM sqlq_processes WHERE id = p_process_id);
    v_groups text;
    v_ticked text[];
    v_ids bigint[];
BEGIN
    IF (SELECT count(given) <> count(DISTINCT given) FROM unnest(v_names) given) THEN
        PERFORM sqlq_refuse('give each recurring task at most once in a call');
    ELSIF v_started_at IS NULL THEN
        RETURN;
    END IF;
    PERFORM FROM sqlq_schedules WHERE name = ANY (v_names) ORDER BY name FOR UPDATE;

    UPDATE sqlq_schedules s SET next_at = given.next_at
    FROM jsonb_to_recordset(v_ticks) AS given (name text, schedule text, next_at bigint)
    -- Without coalesce, the planner could choose to read the index of all stored schedules.
    WHERE s.name = given.name AND coalesce(s.stored, false) AND s.schedule = given.schedule AND s.next_at <> given.next_at;

    -- The jobs of ticks that differ only in their arguments are added together.
    WITH ticked AS (
        UPDATE sqlq_schedules s
        SET cursor_at = to_timestamp(given.tick_at), last_run_at = to_timestamp(given.tick_at), schedule = given.schedule,
            task = coalesce(given.task, s.task), args = CASE WHEN s.stored THEN s.args ELSE given.args END,
            options = CASE WHEN s.stored THEN s.options ELSE given.options END
        FROM jsonb_to_recordset(v_ticks)
            AS given (name text, tick_at double precision, schedule text, task text, args text, options text)
        WHERE s.name = given.name AND to_timestamp(given.tick_at) > s.cursor_at AND to_timestamp(given.tick_at) <= v_now
          AND CASE WHEN s.stored THEN given.task IS NULL AND s.schedule = given.schedule ELSE given.task IS NOT NULL END
          -- A tick is missed, rather than merely late, if it precedes the scheduler or is a minute old.
          AND (s.catch_up IS NULL OR date_part('epoch', v_now - to_timestamp(given.tick_at))
               <= greatest(s.catch_up, CASE WHEN to_timestamp(given.tick_at) >= v_started_at THEN 60 ELSE 0 END))
        RETURNING s.name, s.task, s.args, s.options, s.cursor_at
    ), groups AS (
        SELECT min(name) AS first_name, jsonb_build_object(
                   'task', task, 'args', jsonb_agg(coalesce(args, '[]') ORDER BY name),
                   'options', coalesce(sqlq_check_options(options), '{}') || jsonb_build_object(
                       'run_at', to_char(cursor_at AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS"Z"'))) AS jobs,
               array_agg(name ORDER BY name) AS names
        FROM ticked GROUP BY task, options, cursor_at
    )
    SELECT (SELECT jsonb_agg(jobs ORDER BY first_name) FROM groups),
           ARRAY(SELECT member FROM groups, unnest(names) member ORDER BY first_name, member)
    INTO v_groups, v_ticked;
    IF v_groups IS NULL THEN
        RETURN;
    END IF;

    v_ids := ARRAY(SELECT json_array_elements_text(sqlq_enqueue_all(v_groups)::json)::bigint);
    RETURN QUERY
        UPDATE sqlq_schedules s SET last_job_id = added.id FROM unnest(v_ticked, v_ids) AS added (name, id)
        WHERE s.name = added.name RETURNING s.name, s.last_job_id;
END $$;
