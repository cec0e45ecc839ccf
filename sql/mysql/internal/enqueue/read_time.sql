-- sqlq_read_time(text, OUT moment): reads an ISO 8601 time with Z or an offset, and accepts no other text.
-- MySQL: moment is in UTC, or null.
-- Locks: none.

-- sqlq_read_times(objects, OUT moments, OUT all_valid): the "run_at" of each object in a JSON array as a UTC time.
-- moments has 26 bytes for each object, which are spaces if it has no time. A statement can index that without a join.
-- all_valid says whether each was an ISO 8601 time with Z or an offset.
-- The offset is applied here because MariaDB's cast drops it.
DROP PROCEDURE IF EXISTS sqlq_read_times;
CREATE PROCEDURE sqlq_read_times(p_objects LONGTEXT CHARSET utf8mb4, OUT p_moments LONGBLOB, OUT p_all_valid BOOLEAN)
SQL SECURITY INVOKER BEGIN
    SELECT GROUP_CONCAT(COALESCE(DATE_FORMAT(
               CAST(LEFT(given.text, LEAST(LENGTH(given.text) - LENGTH(parsed.zone), 26)) AS DATETIME(6))
               - INTERVAL IF(parsed.zone = 'Z', 0, IF(LEFT(parsed.zone, 1) = '-', -1, 1)
                   * (SUBSTRING(parsed.zone, 2, 2) * 60 + IF(LENGTH(parsed.zone) > 3, RIGHT(parsed.zone, 2), '0'))) MINUTE,
               '%Y-%m-%d %H:%i:%s.%f'), SPACE(26)) SEPARATOR ''),
           COUNT(given.text) = COUNT(parsed.zone)
    INTO p_moments, p_all_valid
    FROM JSON_TABLE(p_objects, '$[*]' COLUMNS (text LONGTEXT CHARSET utf8mb4 PATH '$.run_at')) given,
         JSON_TABLE(JSON_ARRAY(CASE
             WHEN given.text NOT REGEXP CONCAT(
                 '(?-i)^[1-8][0-9]{3}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])[T ]([01][0-9]|2[0-3]):[0-5][0-9]',
                 '(:[0-5][0-9]([.][0-9]{1,9})?)?(Z|[+-](0[0-9]|1[0-4])(:?[0-5][0-9])?)\\z') THEN NULL
             WHEN SUBSTRING(given.text, 9, 2) <= DAY(LAST_DAY(CONCAT(LEFT(given.text, 8), '01')))
                 THEN REGEXP_SUBSTR(SUBSTRING(given.text, 17), '[Z+-].*')
         END), '$[*]' COLUMNS (zone VARCHAR(6) CHARSET utf8mb4 PATH '$')) parsed;
END;

DROP PROCEDURE IF EXISTS sqlq_read_time;
CREATE PROCEDURE sqlq_read_time(p_text LONGTEXT CHARSET utf8mb4, OUT p_moment DATETIME(6))
SQL SECURITY INVOKER BEGIN
    DECLARE v_moments LONGBLOB;
    DECLARE v_valid BOOLEAN;
    CALL sqlq_read_times(JSON_ARRAY(JSON_OBJECT('run_at', CONCAT(p_text))), v_moments, v_valid);
    SET p_moment = IF(v_valid AND p_text IS NOT NULL, v_moments, NULL);
END;
