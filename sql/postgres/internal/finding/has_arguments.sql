-- sqlq_has_arguments(args, names, wanted, positions): whether a job has each of the named arguments with its wanted value, by
-- name or by its task's position. It runs for many jobs, so it has only plain expressions, which need no query.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_has_arguments(p_args text, p_names text[], p_wanted jsonb, p_positions jsonb) RETURNS boolean
LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    -- A NUL or a lone surrogate anywhere would fail the parse, so each becomes another character that is not printable.
    v_args constant json := CASE WHEN strpos(p_args, E'\\u') = 0 THEN p_args ELSE regexp_replace(regexp_replace(
        regexp_replace(replace(p_args, E'\\\\', E'\\u005c'), E'\\\\u([dD][89abAB]..)\\\\u([dD][c-fC-F]..)', E'\\\\U\\1\\\\U\\2', 'g'),
        E'\\\\u(0000|[dD][89a-fA-F]..)', E'\\\\u0001', 'g'), E'\\\\U', E'\\\\u', 'g') END;
    v_name text;
    v_given json;
BEGIN
    FOREACH v_name IN ARRAY p_names LOOP
        v_given := coalesce(v_args -> (p_positions ->> v_name)::integer, v_args -> v_name,
                            v_args -> '$kwargs' -> v_name, v_args -> '$args' -> (p_positions ->> v_name)::integer);
        IF json_typeof(v_given) = 'object' AND v_given -> '$type' IS NOT NULL THEN
            v_given := v_given -> 'value';
        END IF;
        IF (CASE WHEN json_typeof(v_given) = 'string' THEN jsonb_typeof(p_wanted -> v_name) = 'string' AND v_given #>> '{}' = p_wanted ->> v_name
                 WHEN json_typeof(v_given) NOT IN ('object', 'array') THEN v_given::text = coalesce(p_wanted ->> v_name, 'null') END) IS NOT TRUE THEN
            RETURN false;
        END IF;
    END LOOP;
    RETURN true;
END $$;
