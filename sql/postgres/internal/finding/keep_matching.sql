-- sqlq_keep_matching(job_ids, low_id, high_id, states, selection): the jobs that pass every filter of a checked selection.
-- This file alone says what the filters mean.
-- PostgreSQL: it reads the jobs with the given ids or, for null, all in the range, and returns their ids in order.
-- Locks: none.

-- sqlq_has_arguments(args, names, wanted, positions): whether a job has each of the named arguments with its wanted value, by
-- name or by its task's position. It runs for many jobs, so it has only plain expressions, which need no query.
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

CREATE OR REPLACE FUNCTION sqlq_keep_matching(
    p_job_ids bigint[], p_low_id bigint, p_high_id bigint, p_states text[], p_selection jsonb) RETURNS bigint[]
LANGUAGE plpgsql STABLE SET plan_cache_mode = force_custom_plan  -- The filters that are not set then cost nothing.
AS $$
DECLARE
    f constant jsonb := p_selection;
    v_text constant text := lower(f ->> 'text' COLLATE "C");
    v_escaped_text constant text := left(substr(to_json(v_text)::text, 2), -1);
    v_a_value constant text := (SELECT coalesce(value, 'null') FROM jsonb_each_text(nullif(f -> 'args', 'null')) ORDER BY length(value) DESC LIMIT 1);
    v_ids constant bigint[] := translate(f ->> 'ids', '[]', '{}');
    v_names text[];
    v_positions jsonb;
BEGIN
    IF v_a_value IS NOT NULL THEN
        v_names := ARRAY(SELECT jsonb_object_keys(f -> 'args'));
        SELECT coalesce(jsonb_object_agg(name, positions), '{}') || coalesce(nullif(f -> 'positions', 'null'), '{}') INTO v_positions
        FROM sqlq_tasks WHERE positions ?| v_names;
    END IF;
    RETURN ARRAY(
        SELECT id FROM sqlq_jobs, LATERAL (
            SELECT split_part(left(error, 1000), E'\n', 1) AS headline, date_part('epoch', coalesce(finished_at, started_at, created_at)) AS at) derived
        -- Joining a column to '' keeps the plan on the primary key.
        WHERE CASE WHEN p_job_ids IS NULL THEN id BETWEEN p_low_id AND p_high_id ELSE id = ANY (p_job_ids) END
          AND state || '' = ANY (p_states)
          AND (v_ids IS NULL OR id + 0 = ANY (v_ids))
          AND (f ->> 'queue' IS NULL OR queue = f ->> 'queue')
          AND (f ->> 'task' IS NULL OR task = f ->> 'task')
          AND (f ->> 'waits_on' IS NULL OR waits_on || '' = f ->> 'waits_on')
          AND (f ->> 'batch' IS NULL OR batch_id = (f ->> 'batch')::numeric)
          AND (f ->> 'since' IS NULL OR at >= (f ->> 'since')::double precision)
          AND (f ->> 'until' IS NULL OR at <= (f ->> 'until')::double precision)
          AND (f ->> 'error' IS NULL OR strpos(headline, f ->> 'error') > 0)
          AND (f ->> 'error_class' IS NULL OR coalesce(split_part(left(headline, 200), ':', 1), '') = f ->> 'error_class')
          AND (v_text IS NULL OR strpos(lower(args COLLATE "C"), v_escaped_text) > 0 OR strpos(lower(task), v_text) > 0
               OR strpos(lower(headline COLLATE "C"), v_text) > 0 OR (v_text <> v_escaped_text AND strpos(lower(args COLLATE "C"), v_text) > 0))
          -- Parsing is slow, so it is kept for the arguments that have one of the values somewhere, or might have it escaped.
          AND (v_a_value IS NULL OR CASE WHEN strpos(args, v_a_value) > 0 OR strpos(args, E'\\') > 0
                                         THEN sqlq_has_arguments(args, v_names, f -> 'args', v_positions -> task) END)
        ORDER BY id);
END $$;
