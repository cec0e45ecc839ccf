-- sqlq_read_keys(args[], own_options[], option, shared_key, name, position, prefix): finds the key that an option names, for
-- each checked job that lacks it. The key is the prefix and then the argument with that name or position. It is null unless
-- the value is a 64-bit integer or printable ASCII, and the whole fits a key.
-- PostgreSQL: returns a row for each job, with its own key, or else the shared one, or else the one that is read. The
-- planner inlines it.
-- Locks: none.

-- sqlq_read_key(args, name, position, prefix): the key of one job.
CREATE OR REPLACE FUNCTION sqlq_read_key(p_args text, p_name text, p_position integer, p_prefix text) RETURNS text
LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    -- A NUL or a lone surrogate anywhere would fail the parse, so each becomes another character that is not printable.
    v_args constant json := CASE WHEN strpos(p_args, E'\\u') = 0 THEN p_args ELSE regexp_replace(
        replace(p_args, E'\\\\', E'\\u005c'), E'\\\\u(0000|[dD][89a-fA-F]..)', E'\\\\u0001', 'g') END;
    v_value constant json := coalesce(v_args -> p_position, v_args -> p_name,
                                      v_args -> '$args' -> p_position, v_args -> '$kwargs' -> p_name);
    v_text text := v_value #>> '{}';
BEGIN
    IF json_typeof(v_value) = 'number' AND length(v_text) <= 20 AND ltrim(v_text, '-0123456789') = '' THEN
        v_text := CASE WHEN v_text::numeric BETWEEN -9223372036854775808 AND 9223372036854775807 THEN v_text::bigint END;
    ELSIF json_typeof(v_value) <> 'string' OR v_text = '' OR v_text COLLATE "C" ~ '[^ -~]' THEN
        RETURN NULL;
    END IF;
    RETURN CASE WHEN octet_length(p_prefix) + length(v_text) <= sqlq_size_limit('key bytes') THEN p_prefix || v_text END;
END $$;

CREATE OR REPLACE FUNCTION sqlq_read_keys(
    p_args text[], p_own_options jsonb[], p_option text, p_shared_key text, p_name text, p_position integer, p_prefix text)
RETURNS TABLE (key text) LANGUAGE sql STABLE AS $$
    SELECT coalesce(own ->> p_option, p_shared_key, CASE WHEN p_name IS NOT NULL THEN sqlq_read_key(args, p_name, p_position, p_prefix) END)
    FROM (SELECT unnest(p_args) AS args, unnest(p_own_options) AS own) given
    OFFSET 0  -- Without it, each key would be read once for each use.
$$;
