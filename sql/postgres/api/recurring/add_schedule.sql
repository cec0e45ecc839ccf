-- sqlq_add_schedule(name, schedule, task, args, options, catch_up): stores a recurring task, or replaces it.
-- Locks: as sqlq_put_schedule.
CREATE OR REPLACE FUNCTION sqlq_add_schedule(
    name text, schedule text, task text, args text, options text, catch_up double precision)
RETURNS void LANGUAGE sql SET search_path FROM CURRENT AS $$
    SELECT sqlq_put_schedule(name, schedule, task, args, options, catch_up, true)
$$;
