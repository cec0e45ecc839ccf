-- sqlq_check_option_values(option_sets): refuses the call and names the first option that is unknown, has a bad value, or
-- does not go with the others. A null counts as not set.
-- PostgreSQL: it checks each object of an array.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_check_option_values(p_option_sets jsonb[]) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    v_options jsonb;
    v_name text;
    v_value jsonb;
    v_number numeric;
    v_expected text;
BEGIN
    FOR v_name, v_value IN SELECT (each).key, (each).value FROM (SELECT jsonb_each(unnest(p_option_sets)) AS each) given LOOP
        CASE
        WHEN v_name IN ('concurrency_key', 'unique_key', 'limit_key', 'rate_key', 'key_rule', 'order_key', 'debounce_key', 'fair_key') THEN
            CONTINUE WHEN jsonb_typeof(v_value) = 'string'
                AND octet_length(v_value #>> '{}') BETWEEN 1 AND sqlq_size_limit('key bytes');
            v_expected := 'text of 1 to ' || sqlq_size_limit('key bytes') || ' bytes';
        WHEN v_name = 'queue' THEN
            CONTINUE WHEN jsonb_typeof(v_value) = 'string'
                AND octet_length(v_value #>> '{}') BETWEEN 1 AND sqlq_size_limit('name bytes');
            v_expected := 'text of 1 to ' || sqlq_size_limit('name bytes') || ' bytes';
        WHEN v_name IN ('run_at', 'expires_at') THEN
            CONTINUE WHEN jsonb_typeof(v_value) = 'string' AND sqlq_read_time(v_value #>> '{}') IS NOT NULL;
            v_expected := 'an ISO 8601 time with Z or an offset, in the years 1000 to 8999, such as 2027-01-31T09:00:00Z';
        WHEN v_name = 'meta' THEN
            CONTINUE WHEN jsonb_typeof(v_value) = 'object' AND octet_length(v_value::text) <= sqlq_size_limit('meta bytes');
            v_expected := 'a JSON object of at most ' || sqlq_size_limit('meta bytes') || ' bytes';
        WHEN v_name = 'after' THEN
            CONTINUE WHEN ('[]' || v_value)::text ~ '^[[]("?[0-9]+"?(, |]$))*]?$' AND v_value::text !~ '\m0|[0-9]{19}'
                AND jsonb_array_length('[]' || v_value) <= sqlq_size_limit('parents');
            v_expected := 'the id of a job, or an array of up to ' || sqlq_size_limit('parents') || ' ids';
        WHEN v_name = 'when' THEN
            CONTINUE WHEN v_value IN ('"succeeded"', '"failed"', '"ended"');
            v_expected := '"succeeded", "failed" or "ended"';
        WHEN v_name = 'order_on_failure' THEN
            CONTINUE WHEN v_value IN ('"hold"', '"continue"');
            v_expected := '"hold" or "continue"';
        WHEN v_name = 'mark_absorbed' THEN
            CONTINUE WHEN jsonb_typeof(v_value) = 'boolean';
            v_expected := 'true or false';
        WHEN v_name IN ('batch', 'child_of') THEN
            CONTINUE WHEN v_value #>> '{}' ~ '^[1-9][0-9]{0,17}$';
            v_expected := CASE v_name WHEN 'batch' THEN 'the id of a batch' ELSE 'the id of a job' END;
        ELSE
            v_number := CASE jsonb_typeof(v_value) WHEN 'number' THEN v_value::numeric END;
            CASE
            WHEN v_name = 'priority' THEN
                CONTINUE WHEN scale(v_number) = 0 AND v_number BETWEEN -2147483648 AND 2147483647;
                v_expected := 'an integer from -2147483648 to 2147483647';
            WHEN v_name IN ('concurrency_limit', 'max_attempts') THEN
                CONTINUE WHEN scale(v_number) = 0 AND v_number BETWEEN 1 AND 2147483647;
                v_expected := 'an integer from 1 to 2147483647';
            WHEN v_name IN ('wait', 'expires_in') THEN
                CONTINUE WHEN abs(v_number) <= sqlq_size_limit('seconds');
                v_expected := 'a number of seconds, up to ' || sqlq_size_limit('seconds');
            WHEN v_name IN ('max_run_time', 'max_wait') THEN
                CONTINUE WHEN v_number BETWEEN 0.001 AND sqlq_size_limit('seconds');
                v_expected := 'a number of seconds from 0.001 to ' || sqlq_size_limit('seconds');
            ELSE
                PERFORM sqlq_refuse('unknown option "' || left(v_name, 60) || '"');
            END CASE;
        END CASE;
        IF v_value <> 'null' THEN
            PERFORM sqlq_refuse('option "' || v_name || '" must be ' || v_expected);
        END IF;
    END LOOP;

    FOREACH v_options IN ARRAY p_option_sets LOOP
        IF v_options ->> 'wait' IS NOT NULL AND v_options ->> 'run_at' IS NOT NULL THEN
            PERFORM sqlq_refuse('give option "wait" or option "run_at", not both');
        ELSIF v_options ->> 'concurrency_limit' IS NOT NULL AND v_options ->> 'concurrency_key' IS NULL THEN
            PERFORM sqlq_refuse('option "concurrency_limit" needs a "concurrency_key"');
        ELSIF v_options ->> 'expires_in' IS NOT NULL AND v_options ->> 'expires_at' IS NOT NULL THEN
            PERFORM sqlq_refuse('give option "expires_in" or option "expires_at", not both');
        ELSIF v_options ->> 'when' IS NOT NULL AND v_options ->> 'after' IS NULL THEN
            PERFORM sqlq_refuse('option "when" needs "after"');
        END IF;
    END LOOP;
END $$;
