-- sqlq_enqueue_all(batches): enqueues many jobs in the caller's transaction, all or none.
-- The parameter is a JSON array of groups, {"task", "options", "args"}, where args lists each job's arguments as JSON text.
-- In place of "args" a group may have "jobs": objects that each hold one job's "args", and any of its own queue, priority,
-- wait, run_at, unique_key, concurrency_key, limit_key, rate_key, order_key, debounce_key and fair_key, which override the
-- group's options.
-- Returns one row: ids, a JSON array in the same order.
-- Locks: as sqlq_insert_group.
CREATE OR REPLACE FUNCTION sqlq_enqueue_all(batches text, OUT ids text)
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE
    v_shape constant text := 'batches must be a JSON array of objects with "task", "args" and optional "options"';
    v_job_fields constant text[] :=
        '{args,queue,priority,wait,run_at,unique_key,concurrency_key,limit_key,rate_key,order_key,debounce_key,fair_key}';
    v_groups jsonb;
    v_group jsonb;
    v_list jsonb;
    v_args text[];
    v_own_options jsonb[];
    v_is_misshapen boolean;
    v_ids bigint[] := '{}';
BEGIN
    BEGIN
        v_groups := batches::jsonb;
    EXCEPTION WHEN data_exception OR statement_too_complex THEN
        PERFORM sqlq_refuse(v_shape);
    END;
    IF jsonb_typeof(v_groups) IS DISTINCT FROM 'array' THEN
        PERFORM sqlq_refuse(v_shape);
    END IF;
    FOR v_group IN SELECT jsonb_array_elements(v_groups) LOOP
        v_list := coalesce(v_group -> 'args', v_group -> 'jobs');
        IF jsonb_typeof(v_group -> 'task') IS DISTINCT FROM 'string' OR jsonb_typeof(v_list) IS DISTINCT FROM 'array' THEN
            PERFORM sqlq_refuse(v_shape);
        ELSIF v_group - '{task,args,jobs,options}'::text[] <> '{}' OR v_group ?& '{args,jobs}' THEN
            PERFORM sqlq_refuse(v_shape);
        ELSIF v_group ? 'args' AND v_list @? 'strict $[*] ? (@.type() != "string")' THEN
            PERFORM sqlq_refuse('each element of "args" must be a string that holds JSON');
        ELSIF jsonb_array_length(v_list) > sqlq_size_limit('jobs per call') THEN
            PERFORM sqlq_refuse('a batch holds at most ' || sqlq_size_limit('jobs per call') || ' jobs');
        END IF;

        IF v_group ? 'args' THEN
            v_args := ARRAY(SELECT jsonb_array_elements_text(v_list));
            v_own_options := NULL;
        ELSE
            SELECT coalesce(array_agg(job ->> 'args'), '{}'), array_agg(CASE WHEN job -> 'args' IS NOT NULL THEN job - 'args' END),
                   bool_or(CASE jsonb_typeof(job -> 'args') WHEN 'string' THEN job - v_job_fields <> '{}' ELSE true END)
            INTO v_args, v_own_options, v_is_misshapen FROM (SELECT jsonb_array_elements(v_list) AS job) given;
            IF v_is_misshapen THEN
                PERFORM sqlq_refuse('each of "jobs" must hold "args", a string of JSON, and only a queue, a priority, a time and keys');
            END IF;
        END IF;
        v_ids := v_ids || sqlq_insert_group(v_group ->> 'task', v_args, nullif(v_group -> 'options', 'null')::text, v_own_options);
    END LOOP;
    ids := to_json(v_ids);
END $$;
