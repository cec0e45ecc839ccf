-- sqlq_list_schedules(): every recurring task that the database knows, with times as seconds since 1970.
-- active: it is stored, or a registered scheduler has it configured.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_list_schedules()
RETURNS TABLE (
    name text, stored boolean, active boolean, schedule text, task text, args text, options text,
    catch_up double precision, cursor_at double precision, last_run_at double precision, last_job_id bigint,
    now double precision)
LANGUAGE sql SET search_path FROM CURRENT AS $$
    -- The subquery does not mention the schedule, so the configured names are read once and hashed.
    SELECT s.name, s.stored,
           s.stored OR s.name IN (
               SELECT jsonb_array_elements_text(p.schedules) FROM sqlq_processes p WHERE jsonb_typeof(p.schedules) = 'array'),
           s.schedule, s.task, s.args, s.options, s.catch_up, date_part('epoch', s.cursor_at),
           date_part('epoch', s.last_run_at), s.last_job_id, date_part('epoch', sqlq_now())
    FROM sqlq_schedules s ORDER BY s.name
$$;
