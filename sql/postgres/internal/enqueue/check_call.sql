-- sqlq_check_call(task, args[], options): refuses an enqueue whose task name or options are not valid, and says what is
-- wrong.
-- PostgreSQL: it also checks the arguments, and returns the options as an object. sqlq_enqueue_all checks the form and the
-- size of a group.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_check_call(p_task text, p_args text[], p_options text) RETURNS jsonb
LANGUAGE plpgsql AS $$
DECLARE
    v_unused text;
BEGIN
    IF p_task IS NULL OR octet_length(p_task) NOT BETWEEN 1 AND sqlq_size_limit('name bytes') THEN
        PERFORM sqlq_refuse('the task name must be text of 1 to ' || sqlq_size_limit('name bytes') || ' bytes');
    END IF;
    -- Unlike PERFORM, an assignment starts no query.
    v_unused := sqlq_check_json(p_args, 'arguments', sqlq_size_limit('args bytes'), sqlq_size_limit('args depth'));
    RETURN CASE WHEN p_options IS NOT NULL THEN sqlq_check_options(p_options) END;
END $$;
