-- sqlq_peek(process_id): whether sqlq_work has anything to do for this worker. Returns one row: wait, which is 0 for now,
-- the seconds until a slot expires or a note is due, or null.
-- PostgreSQL: it writes nothing but the mark that asks for a wake-up.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_peek(process_id bigint, OUT wait double precision)
LANGUAGE sql SET search_path FROM CURRENT AS $$
    SELECT sqlq_peek_at($1, NULL)
$$;
