-- CALL sqlq_list_waiting_tasks(cap): a row for each task that has ready, scheduled or blocked jobs, with their number
-- and their lowest and highest ids. It reads about cap jobs in each of those states, and the newest cap jobs of all,
-- so if the numbers add up to cap or more, there may be other jobs and other tasks.
-- Locks: none.
DROP PROCEDURE IF EXISTS sqlq_list_waiting_tasks;
CREATE PROCEDURE sqlq_list_waiting_tasks(p_cap INT)
SQL SECURITY INVOKER BEGIN
    SELECT CONVERT(seen.task USING utf8mb4) AS task, COUNT(*) AS jobs, MIN(id) AS first_id, MAX(id) AS last_id FROM (
        (SELECT id, task, state FROM sqlq_job_rows FORCE INDEX (to_serve) WHERE state = 'ready' LIMIT p_cap)
        UNION (SELECT id, task, state FROM sqlq_job_rows FORCE INDEX (to_serve) WHERE state = 'scheduled' LIMIT p_cap)
        UNION (SELECT id, task, state FROM sqlq_job_rows FORCE INDEX (to_serve) WHERE state = 'blocked' LIMIT p_cap)
        UNION (SELECT id, task, state FROM sqlq_job_rows FORCE INDEX (PRIMARY) ORDER BY id DESC LIMIT p_cap)) seen
    WHERE state IN ('ready', 'scheduled', 'blocked') GROUP BY seen.task ORDER BY seen.task;
END;
