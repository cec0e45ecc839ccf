-- sqlq_next_waited_gate(gate): the gates that have waiters, found by skipping through the index.
-- PostgreSQL: it gives the one after this gate, the first after null, and null after the last. sqlq_waited_gates gives all.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_next_waited_gate(p_gate text) RETURNS text LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT min((SELECT min(waits_on) FROM sqlq_job_rows WHERE wait_kind = kind AND generation = live AND waits_on > coalesce(p_gate, '')))
            FROM unnest('{limit,rate}'::text[]) kind, unnest(sqlq_live_generations('waiters')) live);
END $$;

CREATE OR REPLACE FUNCTION sqlq_waited_gates() RETURNS TABLE (gate text) LANGUAGE sql STABLE AS $$
    WITH RECURSIVE found (gate) AS (
        SELECT sqlq_next_waited_gate(NULL) UNION ALL SELECT sqlq_next_waited_gate(gate) FROM found WHERE gate IS NOT NULL)
    SELECT gate FROM found WHERE gate IS NOT NULL
$$;
