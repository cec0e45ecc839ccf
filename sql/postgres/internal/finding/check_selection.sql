-- sqlq_check_selection(selection): checks the filters of a selection, and names the bad one, if there is one.
-- PostgreSQL: it refuses the call.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_check_selection(p_selection jsonb) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    v_name text;
    v_value jsonb;
    v_type text;
BEGIN
    IF jsonb_typeof(p_selection) IS DISTINCT FROM 'object' THEN
        PERFORM sqlq_refuse('the selection must be a JSON object');
    END IF;
    FOR v_name, v_value IN SELECT key, value FROM jsonb_each(p_selection) LOOP
        v_type := CASE WHEN v_name IN ('state', 'queue', 'task', 'error', 'error_class', 'text', 'waits_on') THEN 'string'
                       WHEN v_name IN ('batch', 'since', 'until') THEN 'number' WHEN v_name IN ('args', 'positions') THEN 'object'
                       WHEN v_name = 'ids' THEN 'array' END;
        IF v_type IS NULL THEN
            PERFORM sqlq_refuse('unknown filter "' || left(v_name, 60) || '"');
        ELSIF v_name = 'batch' AND v_value #>> '{}' ~ '^[1-9][0-9]{0,17}$' THEN
            CONTINUE;  -- An id may be in quotes.
        ELSIF jsonb_typeof(v_value) NOT IN (v_type, 'null') OR (v_type = 'array' AND v_value::text !~ '^(null|[[]("?[0-9]+"?(, |]$))*]?)$') THEN
            PERFORM sqlq_refuse(format('filter "%s" must be %s', v_name,
                                       CASE v_type WHEN 'string' THEN 'text' WHEN 'number' THEN 'a number'
                                                   WHEN 'array' THEN 'an array of ids' ELSE 'an object' END));
        END IF;
    END LOOP;
    IF p_selection ->> 'state' NOT IN ('scheduled', 'ready', 'blocked', 'claimed', 'finished', 'failed', 'cancelled') THEN
        PERFORM sqlq_refuse('unknown state "' || left(p_selection ->> 'state', 60) || '"');
    ELSIF (SELECT count(*) > 20 OR bool_or(key ~ E'["\\\\]' OR jsonb_typeof(value) IN ('object', 'array'))
           FROM jsonb_each(nullif(p_selection -> 'args', 'null'))) THEN
        PERFORM sqlq_refuse('filter "args" must be an object of up to 20 plain names and single values');
    END IF;
END $$;
