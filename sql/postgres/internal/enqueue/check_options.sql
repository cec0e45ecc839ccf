-- sqlq_check_options(options): refuses the call unless the text is null, or an object of valid enqueue options, and names
-- the bad one.
-- PostgreSQL: returns the options as an object.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_check_options(p_options text) RETURNS jsonb
LANGUAGE plpgsql AS $$
DECLARE
    v_options jsonb;
    v_unused text;  -- Unlike PERFORM, an assignment starts no query.
BEGIN
    v_unused := sqlq_check_json(ARRAY[p_options], 'options', sqlq_size_limit('options bytes'), sqlq_size_limit('options depth'));
    IF strpos(replace(p_options, E'\\\\', ''), E'\\u0000') > 0 THEN
        PERFORM sqlq_refuse('options must not contain a NUL character');
    END IF;
    v_options := p_options::jsonb;
    IF v_options IN ('null', '[]') THEN
        RETURN NULL;
    ELSIF jsonb_typeof(v_options) <> 'object' THEN
        PERFORM sqlq_refuse('options must be a JSON object');
    END IF;
    v_unused := sqlq_check_option_values(ARRAY[v_options]);
    RETURN v_options;
END $$;
