-- sqlq_read_ids(INOUT ids): refuses the call unless it is given a JSON array of up to 10,000 positive integers.
-- Each may be in quotes, since some drivers give a 64-bit integer as text.
-- MySQL: it also sorts them and drops repeats. Call it inside sqlq_begin.
-- Locks: none.
DROP PROCEDURE IF EXISTS sqlq_read_ids;
CREATE PROCEDURE sqlq_read_ids(INOUT p_ids LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_most_ids INT;
    CALL sqlq_size_limit('jobs per call', v_most_ids);
    CALL sqlq_unquote_ids(p_ids);
    IF p_ids IS NULL THEN
        CALL sqlq_refuse('ids must be a JSON array of positive integers');
    ELSEIF JSON_LENGTH(p_ids) > v_most_ids THEN
        CALL sqlq_refuse(CONCAT('give at most ', v_most_ids, ' ids in a call'));
    END IF;
    SELECT CONCAT('[', COALESCE(GROUP_CONCAT(DISTINCT given.id ORDER BY given.id), ''), ']') INTO p_ids
    FROM JSON_TABLE(p_ids, '$[*]' COLUMNS (id BIGINT PATH '$')) given;
END;
