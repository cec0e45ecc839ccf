-- sqlq_unquote_ids(INOUT ids): takes the quotes off the numbers in a JSON array of ids. Anything but such an array becomes null.
-- Locks: none.
DROP PROCEDURE IF EXISTS sqlq_unquote_ids;
CREATE PROCEDURE sqlq_unquote_ids(INOUT p_ids LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_bare LONGTEXT CHARSET utf8mb4 DEFAULT REPLACE(p_ids, '"', '');
    -- An empty string, or one with a comma in it, changes the length.
    SET p_ids = CASE WHEN p_ids REGEXP '^\\s*\\[[0-9",\\s]*\\]\\s*$' AND JSON_VALID(p_ids) AND JSON_VALID(v_bare)
                     THEN IF(JSON_LENGTH(v_bare) = JSON_LENGTH(p_ids), v_bare, NULL) END;
END;
