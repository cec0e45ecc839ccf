-- sqlq_read_time(text, OUT moment): the UTC moment that an ISO 8601 time with Z or an offset names, else null.
-- Locks: none.
DROP PROCEDURE IF EXISTS sqlq_read_time;
CREATE PROCEDURE sqlq_read_time(p_text LONGTEXT CHARSET utf8mb4, OUT p_moment DATETIME(6))
SQL SECURITY INVOKER BEGIN
    DECLARE v_moments LONGBLOB;
    DECLARE v_valid BOOLEAN;
    CALL sqlq_read_times(JSON_ARRAY(JSON_OBJECT('run_at', CONCAT(p_text))), v_moments, v_valid);
    SET p_moment = IF(v_valid AND p_text IS NOT NULL, v_moments, NULL);
END;
