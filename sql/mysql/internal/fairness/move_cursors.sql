-- sqlq_move_cursors(process_id, INOUT cursors, is_listed, job_ids, all_passed): moves each line's cursor to the key of the
-- last of these candidates that was claimed or parked, and stores the cursors. With all_passed, the claim is going on past
-- them, and the rest count too.
-- Calls for listed tasks have cursors of their own, or one lane of a worker could keep setting the other's back.
-- MySQL: the cursors are a JSON object from lines to fair keys, with the names in hex.
-- Locks: the caller holds the process's row.
DROP PROCEDURE IF EXISTS sqlq_move_cursors;
CREATE PROCEDURE sqlq_move_cursors(
    p_process_id BIGINT, INOUT p_cursors LONGTEXT CHARSET utf8mb4, p_is_listed BOOLEAN, p_job_ids LONGTEXT CHARSET utf8mb4, p_all_passed BOOLEAN)
SQL SECURITY INVOKER BEGIN
    DECLARE v_most_bytes INT;

    CALL sqlq_size_limit('cursors bytes', v_most_bytes);
    SELECT JSON_MERGE_PATCH(IF(LENGTH(p_cursors) < v_most_bytes, p_cursors, '{}'),
                            CONCAT('{', COALESCE(GROUP_CONCAT('"', line, '":"', fair_key, '"'), ''), '}'))
    INTO p_cursors FROM (
        SELECT CONCAT(IF(p_is_listed, 't', 'f'), j.priority, ':', HEX(j.queue)) AS line,
               SUBSTRING(MAX(CONCAT(LPAD(given.position, 5, '0'), HEX(j.fair_key))), 6) AS fair_key
        FROM JSON_TABLE(p_job_ids, '$[*]' COLUMNS (position FOR ORDINALITY, id BIGINT PATH '$')) given
        STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id
        WHERE p_all_passed OR j.state <> 'ready' GROUP BY j.priority, j.queue) moved
    WHERE fair_key <> '' OR JSON_CONTAINS_PATH(p_cursors, 'one', CONCAT('$."', line, '"'));
    UPDATE sqlq_processes SET fair_cursors = p_cursors WHERE id = p_process_id;
END;
