-- sqlq_set_override(kind, name, key, capacity, per, duration): sets a limit, a rate or a throttle at run time, in the caller's
-- transaction. kind is 'limit' or 'rate', with the name of a published task or group and perhaps one of its keys, or 'throttle',
-- with that of a queue. per is a rate's window, by default the one that it has. After duration seconds, what lay under the override
-- returns. A null capacity unsets it. A limit of 0 on a task's name stops that task alone.
-- It takes effect with the next call of sqlq_work, sqlq_dispatch or sqlq_follow_up.
-- Locks: the new row.
CREATE OR REPLACE FUNCTION sqlq_set_override(
    p_kind text, p_name text, p_key text, p_capacity integer, p_per double precision DEFAULT NULL, p_duration double precision DEFAULT NULL)
RETURNS void LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT SET jit = off AS $$
DECLARE
    v_now constant timestamptz := sqlq_now();
    v_found record;
    v_subject text;
    v_gate text;
BEGIN
    IF (p_kind IN ('limit', 'rate', 'throttle') AND octet_length(p_name) BETWEEN 1 AND sqlq_size_limit('name bytes')) IS NOT TRUE THEN
        PERFORM sqlq_refuse('an override needs the kind limit, rate or throttle, and a name of 1 to ' || sqlq_size_limit('name bytes') || ' bytes');
    ELSIF p_capacity < 0 THEN
        PERFORM sqlq_refuse('an override''s capacity must be a whole number from 0');
    ELSIF p_per NOT BETWEEN 0.001 AND sqlq_size_limit('seconds') OR p_duration NOT BETWEEN 0.001 AND sqlq_size_limit('seconds') THEN
        PERFORM sqlq_refuse('per and duration must be from 0.001 to ' || sqlq_size_limit('seconds') || ' seconds');
    ELSIF (p_per IS NOT NULL AND p_kind <> 'rate') OR (p_key IS NOT NULL AND p_kind = 'throttle')
            OR (p_capacity IS NULL AND coalesce(p_per, p_duration) IS NOT NULL) THEN
        PERFORM sqlq_refuse('only a rate has a per, a throttle has no key, and unsetting takes neither per nor duration');
    END IF;
    PERFORM sqlq_refuse_unfinished_copy();

    -- A task goes before a group of the same name.
    SELECT name = p_name AS is_task, CASE WHEN name = p_name THEN current_name ELSE p_name END AS name, task_gate, gate,
           bool_or(has_key) OVER (PARTITION BY gate) AS has_key
    INTO v_found FROM sqlq_task_groups()
    WHERE kind = p_kind AND (name = p_name OR gate = (SELECT gate FROM sqlq_task_groups() WHERE kind = p_kind AND name = p_name)
                             OR (is_declared AND gate = p_kind || ':' || p_name))
    ORDER BY 1 DESC LIMIT 1;
    v_subject := p_kind || ':' || coalesce(v_found.name, p_name) || coalesce('/' || p_key, '');
    v_gate := CASE WHEN p_kind = 'throttle' THEN 'limit:pysqlq.queue/' || p_name
                   WHEN p_kind = 'limit' AND p_key IS NULL AND v_found.is_task AND p_capacity = 0 THEN v_found.task_gate
                   ELSE coalesce(v_found.gate || coalesce('/' || p_key, ''), v_subject) END;
    IF p_kind = 'throttle' OR (p_capacity IS NULL AND EXISTS (SELECT FROM sqlq_live_overrides(v_now) WHERE subject = v_subject)) THEN
        NULL;  -- What has been set can be unset, even if its group or its key is no longer declared.
    ELSIF v_found.gate IS NULL THEN
        PERFORM sqlq_refuse('no published task has this name, and no group of this kind');
    ELSIF p_key IS NOT NULL AND NOT v_found.has_key THEN
        PERFORM sqlq_refuse('a key is given, but none is declared for this limit or rate');
    ELSIF octet_length(v_gate) - length(p_kind) - 1 > sqlq_size_limit('key bytes') THEN
        PERFORM sqlq_refuse('a group and its key must have at most ' || sqlq_size_limit('key bytes') || ' bytes');
    END IF;
    INSERT INTO sqlq_overrides (set_at, ends_at, per, capacity, layer, kind, name, override_key, subject, gate)
    VALUES (v_now, v_now + make_interval(secs => p_duration), p_per, p_capacity, (p_duration IS NOT NULL)::integer,
            p_kind, coalesce(v_found.name, p_name), p_key, v_subject, v_gate);
    PERFORM sqlq_wake();
END $$;
