-- sqlq_waited_gates(): the gates that have waiters, found by skipping through the index.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_waited_gates() RETURNS TABLE (gate text) LANGUAGE sql STABLE AS $$
    WITH RECURSIVE found (wait_kind, gate) AS (
        SELECT given, (SELECT min(j.waits_on) FROM sqlq_job_rows j WHERE j.wait_kind = given)
        FROM unnest(ARRAY['limit', 'rate']) given
        UNION ALL
        SELECT f.wait_kind, (SELECT min(j.waits_on) FROM sqlq_job_rows j WHERE j.wait_kind = f.wait_kind AND j.waits_on > f.gate)
        FROM found f WHERE f.gate IS NOT NULL
    )
    SELECT gate FROM found WHERE gate IS NOT NULL
$$;
