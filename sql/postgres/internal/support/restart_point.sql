-- sqlq_restart_point(sequence): the value before the next, for a sequence that has given none since it was restarted.
-- pg_sequence_last_value is null then. A caller who may not read the sequence gets 0.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_restart_point(p_sequence regclass) RETURNS bigint
LANGUAGE plpgsql AS $$
DECLARE
    v_value bigint := 0;
BEGIN
    IF has_sequence_privilege(p_sequence, 'SELECT') THEN
        EXECUTE format('SELECT last_value - (NOT is_called)::integer FROM %s', p_sequence) INTO v_value;
    END IF;
    RETURN v_value;
END $$;
