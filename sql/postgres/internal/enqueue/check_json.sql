-- sqlq_check_json(texts, what, max_bytes, max_depth): refuses the call unless the text is null, or a JSON object or array
-- within the limits. `what` names the value in the error.
-- PostgreSQL: it checks each text of an array.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_check_json(p_texts text[], p_what text, p_max_bytes integer, p_max_depth integer)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    v_text text;
    v_problem text;
BEGIN
    BEGIN
        FOREACH v_text IN ARRAY p_texts LOOP
            IF octet_length(v_text) > p_max_bytes THEN
                v_problem := 'are larger than ' || p_max_bytes || ' bytes';
            ELSIF json_typeof(v_text::json) NOT IN ('object', 'array', 'null') THEN
                v_problem := 'must be a JSON object or array';
            ELSIF octet_length(v_text) - octet_length(replace(replace(v_text, '[', ''), '{', '')) >= p_max_depth THEN
                -- jsonb refuses \u0000, so such escapes are made into plain letters before the depth is measured.
                IF replace(replace(v_text, E'\\\\', ''), E'\\u', 'u')::jsonb
                        @? ('strict $.**{' || p_max_depth || '}')::jsonpath THEN
                    v_problem := 'are nested more than ' || p_max_depth || ' levels deep';
                END IF;
            END IF;
            EXIT WHEN v_problem IS NOT NULL;
        END LOOP;
    EXCEPTION
        WHEN data_exception THEN v_problem := 'are not valid JSON';
        WHEN statement_too_complex THEN v_problem := 'are nested more than ' || p_max_depth || ' levels deep';
    END;
    IF v_problem IS NOT NULL THEN
        PERFORM sqlq_refuse(p_what || ' ' || v_problem);
    END IF;
END $$;
