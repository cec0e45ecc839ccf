-- sqlq_find_schedules(names, most_due): the recurring tasks that a JSON array names, and up to most_due stored ones
-- whose next_at has come, which are those that have waited longest. A task that is both comes twice.
-- cursor_at is seconds since 1970.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_find_schedules(p_names text, p_most_due integer)
RETURNS TABLE (
    name text, schedule text, task text, args text, options text, catch_up double precision, cursor_at double precision,
    stored boolean)
LANGUAGE sql SET search_path FROM CURRENT SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
    SELECT name, schedule, task, args, options, catch_up, date_part('epoch', cursor_at), stored FROM (
        SELECT * FROM sqlq_schedules WHERE name = ANY (ARRAY(SELECT json_array_elements_text(p_names::json)))
        UNION ALL
        (SELECT * FROM sqlq_schedules WHERE stored AND next_at <= (SELECT floor(date_part('epoch', sqlq_now()))::bigint)
         ORDER BY next_at LIMIT p_most_due)) found
$$;
