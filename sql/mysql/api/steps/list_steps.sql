-- CALL sqlq_list_steps(job_id, last, value_characters): what a job has stored, as rows in the order of storing: its last so many
-- steps, and its checkpoint, which has that kind and no name. Where a limit is null, it gives all the steps or whole values.
-- The columns are position, kind, name, state, value, and stored_at and due_at as seconds since 1970.
-- Locks: none.
DROP PROCEDURE IF EXISTS sqlq_list_steps;
CREATE PROCEDURE sqlq_list_steps(p_job_id BIGINT, p_last INT, p_value_characters INT)
SQL SECURITY INVOKER BEGIN
    IF p_value_characters IS NULL THEN
        CALL sqlq_size_limit('args bytes', p_value_characters);
    END IF;
    SELECT 0 AS position, 'checkpoint' AS kind, NULL AS name, 'done' AS state, LEFT(checkpoint, p_value_characters) AS value,
           TIMESTAMPDIFF(MICROSECOND, '1970-01-01', checkpoint_at) / 1e6 AS stored_at, NULL AS due_at
    FROM sqlq_long_jobs WHERE job_id = p_job_id AND checkpoint IS NOT NULL
    UNION ALL
    SELECT s.position, s.kind, CONVERT(s.name USING utf8mb4), IF(s.kind = 'sleep' AND s.due_at <= UTC_TIMESTAMP(6), 'done', s.state),
           LEFT(s.value, p_value_characters), TIMESTAMPDIFF(MICROSECOND, '1970-01-01', s.stored_at) / 1e6,
           TIMESTAMPDIFF(MICROSECOND, '1970-01-01', s.due_at) / 1e6
    FROM sqlq_long_jobs l STRAIGHT_JOIN sqlq_steps s ON s.job_id = l.job_id
    WHERE l.job_id = p_job_id AND (p_last IS NULL OR s.position > l.steps - p_last)
    ORDER BY position;
END;
