-- CALL sqlq_list_failures(cap): up to cap failed jobs, grouped by task and by the start of the error, up to its first
-- colon. Each row has the number of jobs, and the id and the error's first line of the newest.
-- Locks: none.
DROP PROCEDURE IF EXISTS sqlq_list_failures;
CREATE PROCEDURE sqlq_list_failures(p_cap INT)
SQL SECURITY INVOKER BEGIN
    SELECT CONVERT(g.task USING utf8mb4) AS task, CONVERT(g.kind USING utf8mb4) AS kind, g.jobs, g.last_id,
           (SELECT SUBSTRING_INDEX(LEFT(error, 500), '\n', 1) FROM sqlq_job_rows WHERE id = g.last_id) AS last_error
    FROM (
        SELECT task, kind, COUNT(*) AS jobs, MAX(id) AS last_id FROM (
            SELECT id, task, NULLIF(CAST(SUBSTRING_INDEX(SUBSTRING_INDEX(LEFT(error, 200), '\n', 1), ':', 1) AS BINARY), '') AS kind
            FROM sqlq_job_rows FORCE INDEX (to_serve) WHERE state = 'failed'
            ORDER BY queue DESC, priority DESC, fair_key DESC, id DESC LIMIT p_cap) failed
        GROUP BY task, kind) g
    ORDER BY g.jobs DESC, g.last_id DESC;
END;
