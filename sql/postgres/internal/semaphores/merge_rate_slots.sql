-- sqlq_merge_rate_slots(gate): merges a rate's rows into about a hundred, so that counting them stays cheap however many
-- jobs start. Each place is then held for a few hundredths of the window longer.
-- Locks: the caller holds the gate, and so nobody else holds these rows.
CREATE OR REPLACE FUNCTION sqlq_merge_rate_slots(p_gate text) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    v_now constant timestamptz := sqlq_now();
BEGIN
    WITH old AS (
        DELETE FROM sqlq_slots WHERE generation = ANY (sqlq_live_generations('slots')) AND gate = p_gate AND job_id + 0 > 0 AND (expires_at > v_now) IS TRUE
        RETURNING job_id, places, expires_at, date_part('epoch', expires_at - v_now) AS remaining)
    INSERT INTO sqlq_slots (job_id, gate, expires_at, places)
    SELECT min(job_id), p_gate, max(expires_at), sum(places)
    FROM (SELECT *, ceil(100 * remaining / max(remaining) OVER ()) AS part FROM old) parts GROUP BY part;
END $$;
