-- CALL sqlq_list_steps(job_id, last, value_characters): what a job has stored, as rows in the order of storing: its last so many
-- steps, and its checkpoint, which has that kind and no name. Where a limit is null, it gives all the steps or whole values.
-- The columns are position, kind, name, state, value, and stored_at and due_at as seconds since 1970.
-- Locks: none.
DROP PROCEDURE IF EXISTS sqlq_list_steps;
CREATE PROCEDURE sqlq_list_steps(p_job_id BIGINT, p_last INT, p_value_characters INT)
SQL SECURITY INVOKER BEGIN
    DECLARE v_after INT;

    SELECT COALESCE(MAX(steps) - p_last, 0) INTO v_after FROM sqlq_long_jobs WHERE job_id = p_job_id;
    IF p_value_characters IS NULL THEN
        CALL sqlq_size_limit('step bytes', p_value_characters);
    END IF;
    -- Only the names are sorted, since a union of the values would need a table on disk.
    SELECT listed.position, COALESCE(s.kind, 'checkpoint') AS kind, CONVERT(s.name USING utf8mb4) AS name,
           IF(s.kind IS NULL OR (s.kind = 'sleep' AND s.due_at <= UTC_TIMESTAMP(6)), 'done', s.state) AS state,
           LEFT(IF(s.kind IS NULL, l.checkpoint, s.value), p_value_characters) AS value,
           TIMESTAMPDIFF(MICROSECOND, '1970-01-01', COALESCE(s.stored_at, l.checkpoint_at)) / 1e6 AS stored_at,
           TIMESTAMPDIFF(MICROSECOND, '1970-01-01', s.due_at) / 1e6 AS due_at
    FROM (SELECT position, name FROM sqlq_steps FORCE INDEX (in_order) WHERE job_id = p_job_id AND position > v_after UNION ALL SELECT 0, NULL) listed
    JOIN sqlq_long_jobs l ON l.job_id = p_job_id LEFT JOIN sqlq_steps s ON s.job_id = p_job_id AND s.name = listed.name
    WHERE listed.position > 0 OR l.checkpoint IS NOT NULL
    ORDER BY listed.position;
END;
