-- sqlq_read_terms(task, args[], options, own_options[], declared, is_unique_or_tied, now): works out the order, debounce,
-- fair key and expiry of a group's checked jobs, or refuses the call.
-- A task's published terms are a JSON object of defaults for those options. Under "keys" it has, for each key that depends
-- on the arguments, the "argument", "position" and "prefix" with which SQL can read it, or else an empty object.
-- PostgreSQL: the first three results have an element for each job.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_read_terms(
    p_task text, p_args text[], p_options jsonb, p_own_options jsonb[], p_declared jsonb, p_is_unique_or_tied boolean,
    p_now timestamptz, OUT order_keys text[], OUT debounce_keys text[], OUT fair_keys text[], OUT keeps_turn boolean,
    OUT max_wait double precision, OUT expires_at timestamptz)
LANGUAGE plpgsql AS $$
DECLARE
    v_terms constant jsonb := coalesce(p_declared, '{}') || jsonb_strip_nulls(coalesce(p_options, '{}'));
    v_option text;
    v_given text;
    v_rule jsonb;
    v_keys text[];
    v_found integer;
BEGIN
    IF p_task = 'pysqlq.batch' AND (v_terms ?| '{order_key,debounce_key,fair_key,expires_in,expires_at}' OR p_own_options IS NOT NULL) THEN
        PERFORM sqlq_refuse('a batch never runs, so it takes no order, debounce, fair key or expiry: give them to its members');
    END IF;
    FOREACH v_option IN ARRAY ARRAY['order_key', 'debounce_key', 'fair_key'] LOOP
        v_given := v_terms ->> v_option;
        v_rule := v_terms -> 'keys' -> v_option;
        SELECT array_agg(key), count(key) INTO v_keys, v_found FROM sqlq_read_keys(
            p_args, p_own_options, v_option, v_given, v_rule ->> 'argument', (v_rule ->> 'position')::integer, coalesce(v_rule ->> 'prefix', ''));
        IF v_rule IS NOT NULL AND v_found < cardinality(p_args) AND v_option <> 'fair_key' THEN
            PERFORM sqlq_refuse(format('give option "%s", as the argument that it is made from is missing, or is not one that SQL can read', v_option));
        ELSIF v_option = 'order_key' THEN
            IF v_found = 0 AND v_keys IS NOT NULL AND v_terms ? 'order_on_failure' THEN
                PERFORM sqlq_refuse('option "order_on_failure" needs an "order_key"');
            END IF;
            order_keys := v_keys;
        ELSIF v_option = 'debounce_key' THEN
            IF v_found = 0 AND v_keys IS NOT NULL AND v_terms ? 'max_wait' THEN
                PERFORM sqlq_refuse('option "max_wait" needs a "debounce_key"');
            ELSIF v_found > 0 AND p_is_unique_or_tied THEN
                PERFORM sqlq_refuse('a debounced job can''t have a "unique_key", "batch" or "after"');
            END IF;
            debounce_keys := v_keys;
        END IF;
    END LOOP;
    fair_keys := v_keys;
    keeps_turn := v_terms ->> 'order_on_failure' IS DISTINCT FROM 'continue';
    max_wait := v_terms ->> 'max_wait';
    expires_at := coalesce((v_terms ->> 'expires_at')::timestamptz, p_now + make_interval(secs => (v_terms ->> 'expires_in')::float8));
END $$;
