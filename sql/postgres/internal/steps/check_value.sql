-- sqlq_check_value(text, what): refuses the call unless the text is null, or any JSON value of the size that arguments may have.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_check_value(p_text text, p_what text) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    IF octet_length(p_text) > sqlq_size_limit('args bytes') THEN
        PERFORM sqlq_refuse(p_what || ' is larger than ' || sqlq_size_limit('args bytes') || ' bytes');
    END IF;
    BEGIN
        PERFORM p_text::json;
    EXCEPTION WHEN data_exception OR statement_too_complex THEN
        PERFORM sqlq_refuse(p_what || ' is not valid JSON');
    END;
END $$;
