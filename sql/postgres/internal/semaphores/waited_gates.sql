-- sqlq_waited_gates(): every gate that has waiters, found by skipping through the index.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_waited_gates() RETURNS TABLE (gate text) LANGUAGE sql STABLE AS $$
    WITH RECURSIVE found (gate) AS (
        SELECT min(waits_on) FROM sqlq_job_rows WHERE waits_on > 'empty worker'
        UNION ALL
        SELECT (SELECT min(waits_on) FROM sqlq_job_rows WHERE waits_on > found.gate) FROM found WHERE gate IS NOT NULL
    )
    SELECT gate FROM found WHERE gate IS NOT NULL
$$;
