-- sqlq_places_in_use(gate, now): how many of the gate's places are taken, and in how many rows.
-- It returns a table, so that the planner can write it into the caller's query.
-- Locks: none. The answer holds only while the caller has the gate's lock.
CREATE OR REPLACE FUNCTION sqlq_places_in_use(p_gate text, p_now timestamptz) RETURNS TABLE (places bigint, slots bigint)
LANGUAGE sql STABLE AS $$
    SELECT coalesce(sum(s.places) FILTER (WHERE s.expires_at IS NULL OR s.expires_at > p_now), 0), count(*)
    FROM sqlq_slots s  -- Adding 0 keeps the planner off the index of jobs.
    WHERE s.generation = ANY ((SELECT sqlq_live_generations('slots'))::bigint[]) AND s.gate = p_gate AND s.job_id + 0 IS NOT NULL
$$;
