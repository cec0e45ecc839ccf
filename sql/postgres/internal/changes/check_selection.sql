-- sqlq_check_selection(selection): refuses the call and names the bad filter, if there is one.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_check_selection(p_selection jsonb) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    v_name text;
    v_value jsonb;
BEGIN
    IF jsonb_typeof(p_selection) IS DISTINCT FROM 'object' THEN
        PERFORM sqlq_refuse('the selection must be a JSON object');
    END IF;
    FOR v_name, v_value IN SELECT key, value FROM jsonb_each(p_selection) LOOP
        IF v_name NOT IN ('state', 'queue', 'task') THEN
            PERFORM sqlq_refuse('unknown filter "' || left(v_name, 60) || '"');
        ELSIF jsonb_typeof(v_value) NOT IN ('string', 'null') THEN
            PERFORM sqlq_refuse('filter "' || v_name || '" must be text');
        END IF;
    END LOOP;
    IF p_selection ->> 'state' NOT IN ('scheduled', 'ready', 'blocked', 'claimed', 'finished', 'failed', 'cancelled') THEN
        PERFORM sqlq_refuse('unknown state "' || left(p_selection ->> 'state', 60) || '"');
    END IF;
END $$;
