-- sqlq_waiters(gate, most, queue, priority, fair_key, id): the waiters at a gate that come after that place in its index. Each
-- generation gives up to `most`, so a caller that needs their order sorts them. With no place given, it starts at the first.
-- The planner inlines it.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_waiters(
    p_gate text, p_most integer, p_queue text DEFAULT '', p_priority integer DEFAULT -2147483648, p_fair_key text DEFAULT '', p_id bigint DEFAULT 0)
RETURNS TABLE (id bigint, queue text, priority integer, fair_key text, task text) LANGUAGE sql STABLE AS $$
    SELECT w.* FROM unnest(sqlq_live_generations('waiters')) live, LATERAL (
        SELECT j.id, j.queue, j.priority, j.fair_key, j.task FROM sqlq_job_rows j
        WHERE j.waits_on = p_gate AND j.generation = live AND (j.queue, j.priority, j.fair_key, j.id) > (p_queue, p_priority, p_fair_key, p_id)
        ORDER BY j.queue, j.priority, j.fair_key, j.id LIMIT p_most) w
$$;
