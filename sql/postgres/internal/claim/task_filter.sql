-- sqlq_task_filter(process, options): the tasks that a call may claim: those that it names if is_listed, and else all
-- the others. It joins the caller's choice, as sqlq_work_on takes it, with sqlq_left_tasks. Null names let every task pass.
-- For a worker without workflows the names include an empty one, which leaves out the jobs that need those.
-- Locks: none.

-- Says whether a job passes the filter. The planner inlines this function.
CREATE OR REPLACE FUNCTION sqlq_passes_filter(p_task text, p_needs_workflows boolean, p_tasks text[], p_is_listed boolean) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$
    SELECT p_tasks IS NULL OR ((p_task = ANY (p_tasks)) = p_is_listed AND NOT (p_needs_workflows AND '' = ANY (p_tasks)))
$$;

CREATE OR REPLACE FUNCTION sqlq_task_filter(p_process sqlq_processes, p_options jsonb, OUT names text[], OUT is_listed boolean)
LANGUAGE plpgsql AS $$
DECLARE
    v_given constant jsonb := coalesce(p_options -> 'only', p_options -> 'except');
BEGIN
    IF jsonb_typeof(p_options) <> 'object' OR jsonb_typeof(v_given) <> 'array' THEN
        PERFORM sqlq_refuse('options must be a JSON object, in which "only" or "except" is an array of names');
    END IF;
    is_listed := p_options -> 'only' IS NOT NULL;
    IF v_given IS NOT NULL THEN
        names := ARRAY(SELECT jsonb_array_elements_text(v_given));
    END IF;
    IF EXISTS (SELECT FROM sqlq_unknown_tasks WHERE process_id = p_process.id) THEN  -- This test costs far less than the list.
        names := CASE WHEN is_listed THEN ARRAY(SELECT unnest(names) EXCEPT SELECT * FROM sqlq_left_tasks(p_process.id))
                      ELSE ARRAY(SELECT unnest(names) UNION SELECT * FROM sqlq_left_tasks(p_process.id)) END;
    END IF;
    IF NOT p_process.workflows THEN
        names := names || ''::text;
    ELSIF NOT is_listed THEN
        names := nullif(names, '{}');
    END IF;
END $$;
