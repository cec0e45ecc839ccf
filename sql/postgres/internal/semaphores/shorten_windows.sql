-- sqlq_shorten_windows(gate, is_prefix, window): has the places at rates end within one such window. gate is one gate's
-- name or, with is_prefix, the start of several, of which those keep their places that have a window of their own.
-- A job that has just been claimed may start a tenth of a second from now, so that is added.
-- PostgreSQL: a job that is handed back cancels its place with a row below zero, which must never outlast that place. So the
-- places go first, then the times that the claims hold, and then such rows as came meanwhile.
-- Locks: waits for the gates' slots, and for the jobs that are running there.
CREATE OR REPLACE FUNCTION sqlq_shorten_windows(p_gate text, p_is_prefix boolean, p_window double precision) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    v_ends_at constant timestamptz := sqlq_now() + make_interval(secs => p_window + 0.1);
    v_gates constant text[] := ARRAY(
        SELECT DISTINCT gate FROM sqlq_slots s
        WHERE generation = ANY (sqlq_live_generations('slots')) AND left(gate, length(p_gate) + (NOT p_is_prefix)::integer) = p_gate AND expires_at > v_ends_at
          AND (NOT p_is_prefix OR (SELECT per FROM sqlq_capacities c WHERE c.gate = s.gate) IS NULL));
BEGIN
    UPDATE sqlq_slots SET expires_at = v_ends_at WHERE id = ANY (ARRAY(
        SELECT id FROM sqlq_slots WHERE generation = ANY (sqlq_live_generations('slots')) AND gate = ANY (v_gates) AND job_id + 0 > 0)) AND (expires_at > v_ends_at) IS TRUE;
    UPDATE sqlq_job_rows SET rate_until = v_ends_at WHERE id = ANY (ARRAY(
        SELECT id FROM sqlq_job_rows WHERE state = 'claimed' AND rate_gate = ANY (v_gates) AND rate_until > v_ends_at ORDER BY id FOR UPDATE));
    UPDATE sqlq_slots SET expires_at = v_ends_at WHERE id = ANY (ARRAY(
        SELECT id FROM sqlq_slots WHERE generation = ANY (sqlq_live_generations('slots')) AND gate = ANY (v_gates) AND places < 0)) AND (expires_at > v_ends_at) IS TRUE;
END $$;
