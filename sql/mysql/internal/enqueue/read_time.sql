-- sqlq_read_time(text, OUT moment): the UTC moment that an ISO 8601 time with Z or an offset names, else null.
-- Locks: none. The offset is applied here because MariaDB's cast drops it.
DROP PROCEDURE IF EXISTS sqlq_read_time;
CREATE PROCEDURE sqlq_read_time(p_text LONGTEXT CHARSET utf8mb4, OUT p_moment DATETIME(6))
SQL SECURITY INVOKER BEGIN
    DECLARE v_zone VARCHAR(6) CHARSET utf8mb4;
    DECLARE EXIT HANDLER FOR 1292, 1411, 1441 SET p_moment = NULL;
    SET p_moment = NULL;
    IF p_text REGEXP CONCAT('(?-i)^[1-8][0-9]{3}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])[T ]([01][0-9]|2[0-3]):[0-5][0-9]',
                            '(:[0-5][0-9]([.][0-9]{1,9})?)?(Z|[+-](0[0-9]|1[0-4])(:?[0-5][0-9])?)\\z') THEN
        SET v_zone = REGEXP_SUBSTR(SUBSTRING(p_text, 17), '[Z+-].*');
        SET p_moment = LEFT(CONCAT(LEFT(p_text, 10), ' ', SUBSTRING(p_text, 12, LENGTH(p_text) - 11 - LENGTH(v_zone))), 26);
        IF v_zone <> 'Z' THEN
            SET p_moment = p_moment - INTERVAL IF(LEFT(v_zone, 1) = '-', -1, 1)
                * (SUBSTRING(v_zone, 2, 2) * 60 + IF(LENGTH(v_zone) > 3, RIGHT(v_zone, 2), '0')) MINUTE;
        END IF;
    END IF;
END;
