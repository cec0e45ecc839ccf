-- sqlq_has_arguments(args, task, selection): whether a job has every argument in the selection's "args", by name or by position.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_has_arguments(p_args text, p_task text, p_selection jsonb) RETURNS boolean
LANGUAGE plpgsql STABLE AS $$
DECLARE
    -- A NUL or a lone surrogate anywhere would fail the parse, so each becomes another character that is not printable.
    v_args constant json := CASE WHEN strpos(p_args, E'\\u') = 0 THEN p_args ELSE regexp_replace(regexp_replace(
        regexp_replace(replace(p_args, E'\\\\', E'\\u005c'), E'\\\\u([dD][89abAB]..)\\\\u([dD][c-fC-F]..)', E'\\\\U\\1\\\\U\\2', 'g'),
        E'\\\\u(0000|[dD][89a-fA-F]..)', E'\\\\u0001', 'g'), E'\\\\U', E'\\\\u', 'g') END;
    v_positions constant jsonb := coalesce(p_selection -> 'positions' -> p_task, (SELECT positions FROM sqlq_tasks WHERE name = p_task));
BEGIN
    RETURN NOT EXISTS (
        SELECT FROM jsonb_each(p_selection -> 'args') wanted,
            LATERAL (SELECT (v_positions ->> wanted.key)::integer AS at) place,
            LATERAL (SELECT coalesce(v_args -> wanted.key, v_args -> '$kwargs' -> wanted.key,
                                     v_args -> place.at, v_args -> '$args' -> place.at) AS whole) given,
            LATERAL (SELECT CASE WHEN whole -> '$type' IS NULL THEN whole ELSE whole -> 'value' END AS bare) untagged
        WHERE CASE WHEN json_typeof(bare) = 'string' THEN jsonb_typeof(wanted.value) = 'string' AND bare #>> '{}' = wanted.value #>> '{}'
                   WHEN json_typeof(bare) NOT IN ('object', 'array') THEN bare::text = coalesce(wanted.value #>> '{}', 'null')
              END IS NOT TRUE);
END $$;
