-- sqlq_read_ready(queue, max_priority, INOUT priority, INOUT id, tasks, is_listed, wanted, OUT count,
-- OUT jobs): one queue's next ready jobs after (priority, id), as a list of [priority, id]. Moves that position to the last.
-- Locks: none.
DROP PROCEDURE IF EXISTS sqlq_read_ready;
CREATE PROCEDURE sqlq_read_ready(
    p_queue VARBINARY(255), p_max_priority INT, INOUT p_priority INT, INOUT p_id BIGINT,
    p_tasks LONGTEXT CHARSET utf8mb4, p_is_listed BOOLEAN, p_wanted INT,
    OUT p_count INT, OUT p_jobs LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    -- The usual case has its own statement, which MariaDB answers from the index alone. Oracle's MySQL would then scan the
    -- whole index whenever dead entries inflate its estimate, so it is also given a column that the index lacks.
    IF p_tasks IS NULL THEN
        SELECT COUNT(*), GROUP_CONCAT('[', priority, ',', id, ']' ORDER BY priority, id), MAX(priority)
        INTO p_count, p_jobs, p_priority FROM (
            SELECT priority, id FROM sqlq_job_rows FORCE INDEX (to_serve)
            WHERE state = 'ready' AND queue = p_queue AND priority <= p_max_priority
              AND (priority > p_priority OR (priority = p_priority AND (fair_key > '' OR (fair_key = '' AND id > p_id))))
              /*!80000 AND LENGTH(task) > 0 */
            ORDER BY priority, fair_key, id LIMIT p_wanted) next_jobs;
    ELSE
        SELECT COUNT(*), GROUP_CONCAT('[', priority, ',', id, ']' ORDER BY priority, id), MAX(priority)
        INTO p_count, p_jobs, p_priority FROM (
            SELECT priority, id FROM sqlq_job_rows FORCE INDEX (to_serve)
            WHERE state = 'ready' AND queue = p_queue AND priority <= p_max_priority
              AND (priority > p_priority OR (priority = p_priority AND (fair_key > '' OR (fair_key = '' AND id > p_id))))
              AND (FIND_IN_SET(HEX(task), p_tasks) > 0) = p_is_listed
            ORDER BY priority, fair_key, id LIMIT p_wanted) next_jobs;
    END IF;
    SET p_id = TRIM(TRAILING ']' FROM SUBSTRING_INDEX(p_jobs, ',', -1));
END;
