-- sqlq_check_name(name, rule): refuses the call unless the name has a valid length. rule is how the refusal begins.
-- Locks: none.
DROP PROCEDURE IF EXISTS sqlq_check_name;
CREATE PROCEDURE sqlq_check_name(p_name LONGTEXT CHARSET utf8mb4, p_rule VARCHAR(100) CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_bytes INT;
    CALL sqlq_size_limit('name bytes', v_bytes);
    IF p_name IS NULL OR LENGTH(p_name) NOT BETWEEN 1 AND v_bytes THEN
        CALL sqlq_refuse(CONCAT(p_rule, ' text of 1 to ', v_bytes, ' bytes'));
    END IF;
END;
