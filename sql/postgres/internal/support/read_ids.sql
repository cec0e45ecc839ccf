-- sqlq_read_ids(ids): refuses the call unless it is given a JSON array of up to 10,000 positive integers.
-- Each may be in quotes, since some drivers give a 64-bit integer as text.
-- PostgreSQL: it returns them as an array.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_read_ids(p_ids jsonb) RETURNS bigint[]
LANGUAGE plpgsql AS $$
BEGIN
    IF jsonb_typeof(p_ids) IS DISTINCT FROM 'array' OR p_ids::text !~ '^[[]("?[0-9]+"?(, |]$))*]?$' THEN
        PERFORM sqlq_refuse('ids must be a JSON array of positive integers');
    ELSIF jsonb_array_length(p_ids) > sqlq_size_limit('jobs per call') THEN
        PERFORM sqlq_refuse('give at most ' || sqlq_size_limit('jobs per call') || ' ids in a call');
    END IF;
    RETURN ARRAY(SELECT jsonb_array_elements_text(p_ids)::bigint);
END $$;
