-- sqlq_enqueue_all(batches): enqueues many jobs in the caller's transaction, all or none.
-- The parameter is a JSON array of groups, {"task", "options", "args"}, where args lists each job's arguments as JSON text.
-- Returns one row: ids, a JSON array in the same order.
-- Locks: as sqlq_insert_jobs.
CREATE OR REPLACE FUNCTION sqlq_enqueue_all(batches text, OUT ids text)
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE
    v_shape constant text := 'batches must be a JSON array of objects with "task", "args" and optional "options"';
    v_groups jsonb;
    v_group jsonb;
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
        IF jsonb_typeof(v_group -> 'task') IS DISTINCT FROM 'string'
                OR jsonb_typeof(v_group -> 'args') IS DISTINCT FROM 'array' THEN
            PERFORM sqlq_refuse(v_shape);
        ELSIF v_group - '{task,args,options}'::text[] <> '{}' THEN
            PERFORM sqlq_refuse(v_shape);
        ELSIF v_group @? 'strict $.args[*] ? (@.type() != "string")' THEN
            PERFORM sqlq_refuse('each element of "args" must be a string that holds JSON');
        ELSIF jsonb_array_length(v_group -> 'args') > sqlq_size_limit('jobs per call') THEN
            PERFORM sqlq_refuse('a batch holds at most ' || sqlq_size_limit('jobs per call') || ' jobs');
        END IF;
        v_ids := v_ids || sqlq_insert_jobs(
            v_group ->> 'task', ARRAY(SELECT jsonb_array_elements_text(v_group -> 'args')),
            nullif(v_group -> 'options', 'null')::text);
    END LOOP;
    ids := to_json(v_ids);
END $$;
