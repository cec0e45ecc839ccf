-- sqlq_rotate_candidates(job_ids, cursors, tasks, is_listed, OUT rotated): where a queue and a priority have fair keys,
-- replaces their candidates by as many jobs in the order of the keys' turns. The others keep their positions. The list ends
-- early if a line gives fewer jobs.
-- MySQL: rotated is null if no line has fair keys.
-- Locks: none.
DROP PROCEDURE IF EXISTS sqlq_rotate_candidates;
CREATE PROCEDURE sqlq_rotate_candidates(
    p_job_ids LONGTEXT CHARSET utf8mb4, p_cursors LONGTEXT CHARSET utf8mb4, p_tasks LONGTEXT CHARSET utf8mb4, p_is_listed BOOLEAN,
    OUT p_rotated LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_lines, v_line, v_positions, v_ids, v_pairs LONGTEXT CHARSET utf8mb4;
    DECLARE v_queue VARCHAR(510) CHARSET ascii;
    DECLARE v_priority, v_end INT;
    DECLARE v_index INT DEFAULT 0;

    SELECT CONCAT('[', GROUP_CONCAT(IF(is_fair, CONCAT('["', HEX(queue), '",', priority, ',[', positions, ']]'), NULL)), ']'),
           GROUP_CONCAT(IF(is_fair, NULL, pairs))
    INTO v_lines, v_pairs FROM (
        SELECT DISTINCT grouped.*, (SELECT r.fair_key > '' FROM sqlq_job_rows r FORCE INDEX (to_serve)
                                    WHERE r.state = 'ready' AND r.queue = grouped.queue AND r.priority = grouped.priority
                                    ORDER BY r.queue DESC, r.priority DESC, r.fair_key DESC LIMIT 1) AS is_fair
        FROM (SELECT j.queue, j.priority, GROUP_CONCAT(given.position ORDER BY given.position) AS positions,
                     GROUP_CONCAT('[', given.position, ',', given.id, ']') AS pairs
              FROM JSON_TABLE(p_job_ids, '$[*]' COLUMNS (position FOR ORDINALITY, id BIGINT PATH '$')) given
              STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = given.id GROUP BY j.queue, j.priority) grouped) judged;

    SET p_rotated = NULL, v_end = JSON_LENGTH(p_job_ids) + 1;
    WHILE v_index < JSON_LENGTH(v_lines) DO
        SET v_line = JSON_EXTRACT(v_lines, CONCAT('$[', v_index, ']')), v_index = v_index + 1,
            v_queue = JSON_VALUE(v_line, '$[0]'), v_priority = JSON_VALUE(v_line, '$[1]'), v_positions = JSON_EXTRACT(v_line, '$[2]');
        CALL sqlq_rotate_keys(
            UNHEX(v_queue), v_priority, UNHEX(COALESCE(JSON_UNQUOTE(JSON_EXTRACT(p_cursors, CONCAT('$."', IF(p_is_listed, 't', 'f'), v_priority, ':', v_queue, '"'))), '')),
            JSON_LENGTH(v_positions), p_tasks, p_is_listed, v_ids);
        IF JSON_LENGTH(v_positions) = JSON_LENGTH(p_job_ids) THEN
            SET p_rotated = v_ids;
        ELSE
            SELECT NULLIF(CONCAT_WS(',', v_pairs, GROUP_CONCAT('[', position, ',', id, ']')), ''), LEAST(v_end, MIN(IF(id IS NULL, position, v_end)))
            INTO v_pairs, v_end FROM (
                SELECT MAX(position) AS position, MAX(id) AS id FROM (  -- It groups, as a join would be quadratic.
                    SELECT turn, position, NULL AS id FROM JSON_TABLE(v_positions, '$[*]' COLUMNS (turn FOR ORDINALITY, position INT PATH '$')) given
                    UNION ALL
                    SELECT turn, NULL, id FROM JSON_TABLE(v_ids, '$[*]' COLUMNS (turn FOR ORDINALITY, id BIGINT PATH '$')) given) both_sides
                GROUP BY turn) paired;
            SET v_pairs = NULLIF(v_pairs, '');
        END IF;
    END WHILE;
    IF v_lines IS NOT NULL AND p_rotated IS NULL THEN
        SELECT CONCAT('[', COALESCE(GROUP_CONCAT(id ORDER BY position), ''), ']') INTO p_rotated
        FROM JSON_TABLE(CONCAT('[', v_pairs, ']'), '$[*]' COLUMNS (position INT PATH '$[0]', id BIGINT PATH '$[1]')) given WHERE position < v_end;
    END IF;
END;
