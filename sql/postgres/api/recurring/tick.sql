-- sqlq_tick(process_id, name, tick_at, schedule, task, args, options): enqueues one tick of a recurring task and
-- advances its cursor, together or not at all. A scheduler passes its own configured definition, since two releases
-- overlap in a deploy; for a stored schedule it passes a null task.
-- Returns one row: job_id, which is null if the tick is done, not yet due, or later than catch_up allows.
-- Locks: as sqlq_tick_all.
CREATE OR REPLACE FUNCTION sqlq_tick(
    p_process_id bigint, p_name text, p_tick_at double precision, p_schedule text, p_task text, p_args text,
    p_options text, OUT job_id bigint)
LANGUAGE sql SET search_path FROM CURRENT AS $$
    SELECT max(enqueued.job_id) FROM sqlq_tick_all(p_process_id, json_build_array(json_build_object(
        'name', p_name, 'tick_at', p_tick_at, 'schedule', p_schedule, 'task', p_task, 'args', p_args, 'options', p_options
    ))::text) enqueued
$$;
