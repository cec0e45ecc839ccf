-- CALL sqlq_list_overruled(fingerprint): a row (subject, name) for each task or setting that this release declares in
-- one way while another is in force.
-- Locks: none.
DROP PROCEDURE IF EXISTS sqlq_list_overruled;
CREATE PROCEDURE sqlq_list_overruled(p_fingerprint TEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    SELECT CONVERT(own.subject USING utf8mb4) AS subject, CONVERT(own.name USING utf8mb4) AS name
    FROM sqlq_declarations own JOIN sqlq_declarations other ON other.subject = own.subject AND other.name = own.name
    WHERE own.fingerprint = CAST(p_fingerprint AS BINARY) AND other.in_force AND other.body <> own.body
    ORDER BY own.subject, own.name;
END;
