-- sqlq_check_options(options): the enqueue options as an object, or a refusal that names the bad one.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_check_options(p_options text) RETURNS jsonb
LANGUAGE plpgsql AS $$
DECLARE
    v_options jsonb;
    v_name text;
    v_type text;
    v_text text;
    v_number numeric;
    v_expected text;
BEGIN
    PERFORM sqlq_check_json(ARRAY[p_options], 'options', sqlq_size_limit('options bytes'), sqlq_size_limit('options depth'));
    IF strpos(replace(p_options, E'\\\\', ''), E'\\u0000') > 0 THEN
        PERFORM sqlq_refuse('options must not contain a NUL character');
    END IF;
    v_options := p_options::jsonb;
    IF v_options IN ('null', '[]') THEN
        RETURN NULL;
    ELSIF jsonb_typeof(v_options) <> 'object' THEN
        PERFORM sqlq_refuse('options must be a JSON object');
    END IF;

    FOR v_name, v_type, v_text IN SELECT key, jsonb_typeof(value), value #>> '{}' FROM jsonb_each(v_options) LOOP
        v_number := CASE v_type WHEN 'number' THEN v_text::numeric END;
        v_expected := NULL;
        IF v_name = 'queue' THEN
            IF v_type <> 'string' OR octet_length(v_text) NOT BETWEEN 1 AND sqlq_size_limit('name bytes') THEN
                v_expected := 'text of 1 to ' || sqlq_size_limit('name bytes') || ' bytes';
            END IF;
        ELSIF v_name IN ('concurrency_key', 'unique_key', 'limit_key', 'rate_key', 'key_rule') THEN
            IF v_type <> 'string' OR octet_length(v_text) NOT BETWEEN 1 AND sqlq_size_limit('key bytes') THEN
                v_expected := 'text of 1 to ' || sqlq_size_limit('key bytes') || ' bytes';
            END IF;
        ELSIF v_name = 'priority' THEN
            IF v_type <> 'number' OR scale(v_number) > 0 OR v_number NOT BETWEEN -2147483648 AND 2147483647 THEN
                v_expected := 'an integer from -2147483648 to 2147483647';
            END IF;
        ELSIF v_name IN ('concurrency_limit', 'max_attempts') THEN
            IF v_type <> 'number' OR scale(v_number) > 0 OR v_number NOT BETWEEN 1 AND 2147483647 THEN
                v_expected := 'an integer from 1 to 2147483647';
            END IF;
        ELSIF v_name = 'wait' THEN
            IF v_type <> 'number' OR abs(v_number) > sqlq_size_limit('seconds') THEN
                v_expected := 'a number of seconds, up to ' || sqlq_size_limit('seconds');
            END IF;
        ELSIF v_name = 'max_run_time' THEN
            IF v_type <> 'number' OR v_number NOT BETWEEN 0.001 AND sqlq_size_limit('seconds') THEN
                v_expected := 'a number of seconds from 0.001 to ' || sqlq_size_limit('seconds');
            END IF;
        ELSIF v_name = 'run_at' THEN
            IF v_type <> 'string' OR sqlq_read_time(v_text) IS NULL THEN
                v_expected := 'an ISO 8601 time with Z or an offset, such as 2027-01-31T09:00:00Z';
            END IF;
        ELSIF v_name = 'meta' THEN
            IF v_type <> 'object' OR octet_length(v_text) > sqlq_size_limit('meta bytes') THEN
                v_expected := 'a JSON object of at most ' || sqlq_size_limit('meta bytes') || ' bytes';
            END IF;
        ELSE
            PERFORM sqlq_refuse('unknown option "' || left(v_name, 60) || '"');
        END IF;
        IF v_expected IS NOT NULL AND v_type <> 'null' THEN
            PERFORM sqlq_refuse('option "' || v_name || '" must be ' || v_expected);
        END IF;
    END LOOP;

    IF v_options ->> 'wait' IS NOT NULL AND v_options ->> 'run_at' IS NOT NULL THEN
        PERFORM sqlq_refuse('give option "wait" or option "run_at", not both');
    ELSIF v_options ->> 'concurrency_limit' IS NOT NULL AND v_options ->> 'concurrency_key' IS NULL THEN
        PERFORM sqlq_refuse('option "concurrency_limit" needs a "concurrency_key"');
    END IF;
    RETURN v_options;
END $$;
