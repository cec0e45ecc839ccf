-- sqlq_received(job_id, kind, name, signals): the value with which a receive or a receive_any ends now, or else null. For a
-- receive that is the payload of its first signal, and for the other, [name, payload] of the first among its signals.
-- PostgreSQL: signals is the value that a receive_any has while it waits.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_received(p_job_id bigint, p_kind text, p_name text, p_signals text) RETURNS text
LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF p_kind = 'receive' THEN
        RETURN (SELECT payload FROM sqlq_signals WHERE job_id = p_job_id AND name = p_name ORDER BY id + 0 LIMIT 1);
    END IF;
    RETURN (SELECT '[' || to_json(sent.name)::text || ',' || sent.payload || ']' FROM json_array_elements_text(p_signals::json) awaited,
                LATERAL (SELECT id, name, payload FROM sqlq_signals WHERE job_id = p_job_id AND name = awaited COLLATE "C" OFFSET 0) sent
            ORDER BY sent.id LIMIT 1);
END $$;
