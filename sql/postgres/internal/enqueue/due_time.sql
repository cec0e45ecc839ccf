-- sqlq_due_time(options, now): when these checked options make a job due; null if they don't say.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_due_time(p_options jsonb, p_now timestamptz) RETURNS timestamptz
LANGUAGE sql STABLE AS $$
    SELECT coalesce((p_options ->> 'run_at')::timestamptz, p_now + make_interval(secs => (p_options ->> 'wait')::float8))
$$;
