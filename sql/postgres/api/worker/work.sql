-- sqlq_work(process_id, seq, outcomes, idle, ahead): records a JSON array of outcomes, then claims up to idle jobs to start
-- now and up to ahead more to start shortly. Returns the claims in running order.
-- seq must rise with each call. A repeated seq changes nothing and returns the same claims; an older one, or a pruned
-- process, is refused.
-- Locks: waits for the process's row and its own jobs. Everything else is only tried.
CREATE OR REPLACE FUNCTION sqlq_work(process_id bigint, seq bigint, outcomes jsonb, idle integer, ahead integer)
RETURNS TABLE (
    id bigint, task text, queue text, args text, meta text, attempt integer,
    run_at double precision, needs_keys boolean, holds_slot boolean, max_attempts integer, max_run_time double precision)
LANGUAGE sql SET search_path FROM CURRENT AS $$
    SELECT id, task, queue, args, meta, attempt, run_at, needs_keys, holds_slot, max_attempts, max_run_time
    FROM sqlq_work_on($1, $2, $3, $4, $5, NULL)
$$;
