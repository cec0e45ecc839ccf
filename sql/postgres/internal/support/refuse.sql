-- sqlq_refuse(reason): raises the error that every refused call ends with.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_refuse(p_reason text) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION 'sqlq: %', p_reason USING ERRCODE = 'invalid_parameter_value';
END $$;
