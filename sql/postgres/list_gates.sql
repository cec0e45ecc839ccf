-- sqlq_list_gates(gate): that gate or, given null, the 100 with the most waiters. Each row has the number of
-- waiters and of slots in use, and a JSON array of up to 40 jobs that hold them.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_list_gates(p_gate text)
RETURNS TABLE (gate text, waiters bigint, used bigint, holders text)
LANGUAGE plpgsql STABLE SET search_path FROM CURRENT SET plan_cache_mode = force_custom_plan AS $$
BEGIN
    RETURN QUERY
    SELECT w.waits_on, w.waiters, (SELECT count(s.job_id) FROM sqlq_slots s WHERE s.gate = w.waits_on),
           to_json(ARRAY(
               SELECT s.job_id FROM sqlq_slots s WHERE s.gate = w.waits_on AND s.job_id IS NOT NULL
               ORDER BY s.job_id LIMIT 40))::text
    FROM (
        SELECT j.waits_on, count(*) AS waiters FROM sqlq_job_rows j
        WHERE j.waits_on > 'empty worker' AND (p_gate IS NULL OR j.waits_on = p_gate)
        GROUP BY j.waits_on ORDER BY 2 DESC, 1 LIMIT 100) w;
END $$;
