-- sqlq_peek_schedules(): one row, with the time now, and next_at, which is when a scheduler must next look at
-- a stored schedule, or null if none is stored. Both are seconds since 1970.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_peek_schedules(OUT now double precision, OUT next_at bigint)
LANGUAGE sql SET search_path FROM CURRENT SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
    SELECT date_part('epoch', sqlq_now()), (SELECT s.next_at FROM sqlq_schedules s WHERE s.stored ORDER BY s.next_at LIMIT 1)
$$;
