-- sqlq_read_key(args, name, position): the argument with that name or position, as a key. It is null unless the value is
-- a 64-bit integer, or printable ASCII that fits a key.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_read_key(p_args text, p_name text, p_position integer) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    -- A NUL or a lone surrogate anywhere would fail the parse, so each becomes another character that is not printable.
    v_args constant json := regexp_replace(
        replace(p_args, E'\\\\', E'\\u005c'), E'\\\\u(0000|[dD][89a-fA-F]..)', E'\\\\u0001', 'g');
    v_value constant json := coalesce(v_args -> p_position, v_args -> p_name,
                                      v_args -> '$args' -> p_position, v_args -> '$kwargs' -> p_name);
    v_text constant text := v_value #>> '{}';
BEGIN
    IF json_typeof(v_value) = 'string' AND v_text COLLATE "C" ~ '^[ -~]+$' AND length(v_text) <= sqlq_size_limit('key bytes') THEN
        RETURN v_text;
    ELSIF json_typeof(v_value) = 'number' AND v_text ~ '^-?[0-9]{1,19}$' THEN
        RETURN CASE WHEN v_text::numeric BETWEEN -9223372036854775808 AND 9223372036854775807 THEN v_text::numeric::text END;
    END IF;
    RETURN NULL;
END $$;
