-- sqlq_list_gates(gate): that gate or, given null, up to 100 in use, those with the most waiters first. Each row has
-- the number of waiters and of slots in use, and a JSON array of up to 40 jobs that hold them.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_list_gates(p_gate text)
RETURNS TABLE (gate text, waiters bigint, used bigint, holders text)
LANGUAGE plpgsql STABLE SET search_path FROM CURRENT
SET plan_cache_mode = force_custom_plan SET enable_seqscan = off SET jit = off AS $$
BEGIN
    RETURN QUERY
    SELECT g.name, g.waiting, g.taken, to_json(ARRAY(
               SELECT DISTINCT s.job_id FROM sqlq_slots s
               WHERE s.generation = ANY (sqlq_live_generations('slots')) AND s.gate = g.name AND s.job_id + 0 > 0 AND s.places > 0
               ORDER BY s.job_id LIMIT 40))::text
    FROM (
        SELECT name, sum(waiting)::bigint AS waiting, sum(taken)::bigint AS taken FROM (
            SELECT j.waits_on AS name, count(*) AS waiting, 0 AS taken FROM sqlq_job_rows j
            WHERE j.wait_kind IN ('limit', 'rate') GROUP BY j.waits_on
            UNION ALL SELECT s.gate, 0, sum(s.places) FROM sqlq_slots s
            WHERE s.generation = ANY (sqlq_live_generations('slots')) AND s.job_id + 0 > 0 GROUP BY s.gate) parts
        WHERE p_gate IS NULL OR name = p_gate
        GROUP BY name ORDER BY 2 DESC, 1 LIMIT 100) g;
END $$;
