-- sqlq_tick(process_id, name, tick_at, schedule, task, args, options): enqueues one tick of a recurring task and
-- advances its cursor, together or not at all. A scheduler passes its own configured definition, since two releases
-- overlap in a deploy; for a stored schedule it passes a null task.
-- Returns one row: job_id, which is null if the tick is done, not yet due, or later than catch_up allows.
-- Locks: waits for the schedule's row, then as sqlq_insert_jobs.
CREATE OR REPLACE FUNCTION sqlq_tick(
    p_process_id bigint, p_name text, p_tick_at double precision, p_schedule text, p_task text, p_args text,
    p_options text, OUT job_id bigint)
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    v_now constant timestamptz := sqlq_now();
    v_tick_at constant timestamptz := to_timestamp(p_tick_at);
    v_row sqlq_schedules;
BEGIN
    UPDATE sqlq_schedules s
    SET cursor_at = v_tick_at, last_run_at = v_tick_at, schedule = p_schedule, task = coalesce(p_task, task),
        args = CASE WHEN stored THEN args ELSE p_args END, options = CASE WHEN stored THEN options ELSE p_options END
    FROM sqlq_processes p
    WHERE s.name = p_name AND p.id = p_process_id AND v_tick_at > s.cursor_at AND v_tick_at <= v_now
      AND CASE WHEN s.stored THEN p_task IS NULL AND s.schedule = p_schedule ELSE p_task IS NOT NULL END
      -- A tick is missed, rather than merely late, if it precedes the scheduler or is a minute old.
      AND (s.catch_up IS NULL OR date_part('epoch', v_now - v_tick_at)
           <= greatest(s.catch_up, CASE WHEN v_tick_at >= p.started_at THEN 60 ELSE 0 END))
    RETURNING s.* INTO v_row;
    IF FOUND THEN
        job_id := (sqlq_insert_jobs(v_row.task, ARRAY[v_row.args], (
            coalesce(sqlq_check_options(v_row.options), '{}')
            || jsonb_build_object('run_at', to_char(v_tick_at AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS"Z"')))::text))[1];
        UPDATE sqlq_schedules SET last_job_id = job_id WHERE name = p_name;
    END IF;
END $$;
