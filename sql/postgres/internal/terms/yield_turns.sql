-- sqlq_yield_turns(order_keys): a job that is retried, or debounced again, goes last in its order, and may so come to stand
-- behind its own dependent. Where the first in line waits for a parent behind it, that one goes last in turn.
-- PostgreSQL: it moves one job at each key, and the note which that leaves brings the next. Returns the keys at which it
-- could not lock such a job.
-- Locks: the caller holds the keys' locks. Tries those jobs.
CREATE OR REPLACE FUNCTION sqlq_yield_turns(p_order_keys text[]) RETURNS text[]
LANGUAGE plpgsql AS $$
DECLARE
    v_ids bigint[];
    v_busy text[];
BEGIN
    WITH stuck AS MATERIALIZED (
        SELECT line, j.id, (SELECT true FROM sqlq_job_rows WHERE id = j.id AND coalesce(waits_on, '') = j.waits_on FOR UPDATE SKIP LOCKED) AS is_held
        FROM unnest(p_order_keys) line, LATERAL (
            SELECT id, wait_kind, waits_on FROM sqlq_job_rows WHERE id = (
                SELECT job_id FROM sqlq_order_heads(line) ORDER BY place, place_offset LIMIT 1) OFFSET 0) j
        WHERE CASE WHEN j.wait_kind = 'after' AND starts_with(j.waits_on, 'job:') THEN (SELECT order_key FROM sqlq_terms WHERE job_id = substr(j.waits_on, 5)::bigint) END = line
    )
    SELECT array_agg(id) FILTER (WHERE is_held), array_agg(line) FILTER (WHERE is_held IS NULL) INTO v_ids, v_busy FROM stuck;
    IF v_ids IS NOT NULL THEN
        PERFORM sqlq_leave_terms(v_ids);
        PERFORM sqlq_rejoin_terms(v_ids);
    END IF;
    RETURN v_busy;
END $$;
