-- sqlq_awaits_merge(debounce_line): whether the line has an enqueue that is still to be merged.
-- It is not STRICT, or the planner could read the whole index of debounced jobs to find a caller's rows.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_awaits_merge(p_line text) RETURNS boolean
LANGUAGE plpgsql STABLE COST 10000 AS $$
BEGIN
    RETURN (SELECT true FROM sqlq_terms t WHERE t.debounce_line = p_line
              AND (SELECT wait_kind = 'debounce' FROM sqlq_job_rows WHERE id = t.job_id) ORDER BY t.debounce_line LIMIT 1) IS NOT NULL;
END $$;
