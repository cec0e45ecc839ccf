-- sqlq_check_entry(kind, state, value): refuses an entry of sqlq_save_steps whose state or value does not suit its kind.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_check_entry(p_kind text, p_state text, p_value text) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    IF p_state IS NOT NULL THEN
        IF p_kind NOT IN ('step', 'join') OR p_state NOT IN ('done', 'failed') THEN
            PERFORM sqlq_refuse('a "state" is for a step or a join, and must be "done" or "failed"');
        END IF;
        RETURN;
    ELSIF p_kind = 'progress' AND octet_length(p_value) > sqlq_size_limit('progress bytes') THEN
        PERFORM sqlq_refuse('the progress is larger than ' || sqlq_size_limit('progress bytes') || ' bytes');
    END IF;
    PERFORM sqlq_check_value(p_value, 'a value');
    IF p_kind = 'join' THEN
        PERFORM sqlq_read_ids(p_value::jsonb);
    ELSIF p_kind = 'receive_any' AND (CASE json_typeof(p_value::json) WHEN 'array' THEN (
        SELECT count(*) <= sqlq_size_limit('awaited signals') AND bool_and(jsonb_typeof(name) = 'string') FROM jsonb_array_elements(p_value::jsonb) name)
    END) IS NOT TRUE THEN
        PERFORM sqlq_refuse('the "value" of a receive_any must be a JSON array of 1 to ' || sqlq_size_limit('awaited signals') || ' names');
    END IF;
END $$;
