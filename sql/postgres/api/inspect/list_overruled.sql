-- sqlq_list_overruled(fingerprint): a row (subject, name) for each task or setting that this release declares in one
-- way while another is in force.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_list_overruled(fingerprint text) RETURNS TABLE (subject text, name text)
LANGUAGE sql STABLE SET search_path FROM CURRENT AS $$
    SELECT own.subject, own.name FROM sqlq_declarations own JOIN sqlq_declarations other USING (subject, name)
    WHERE own.fingerprint = $1 AND other.in_force AND other.body <> own.body
    ORDER BY 1, 2
$$;
