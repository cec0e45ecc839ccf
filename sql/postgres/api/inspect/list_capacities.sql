-- sqlq_list_capacities(gates): for each gate in a JSON array of names, its capacity and, for a rate, the seconds of its window.
-- The rule is that of a job which waits there or holds a place, so both are null if no such job is kept.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_list_capacities(gates jsonb) RETURNS TABLE (gate text, capacity integer, per double precision)
LANGUAGE sql STABLE SET search_path FROM CURRENT SET enable_seqscan = off SET jit = off AS $$
    SELECT given.name, CASE WHEN starts_with(given.name, 'rate:') THEN coalesce(c.capacity, t.rate_to) ELSE (
               SELECT min(g.capacity) FROM sqlq_job_rows j, sqlq_job_gates(j, t) g WHERE j.id = example.id AND g.gate = given.name) END,
           CASE WHEN starts_with(given.name, 'rate:') THEN coalesce(c.per, t.rate_per) END
    FROM jsonb_array_elements_text(gates) given (name)
    CROSS JOIN LATERAL (SELECT coalesce((SELECT id FROM sqlq_waiters(given.name, 1) LIMIT 1),
                                        (SELECT max(job_id + 0) FROM sqlq_slots s WHERE s.generation = ANY (sqlq_live_generations('slots')) AND s.gate = given.name)) AS id OFFSET 0) example
    LEFT JOIN sqlq_capacities c ON c.gate = given.name
    LEFT JOIN sqlq_tasks t ON t.name = (SELECT task FROM sqlq_jobs WHERE id = example.id)
$$;
