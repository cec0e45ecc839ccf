-- sqlq_oldest_ready(queue, priority, tasks, is_listed, OUT oldest_id): the id of the oldest ready job of a queue and a priority, or null
-- if none has a fair key. The index has them by key, so it reads 50 jobs from each of up to 20 keys on. That covers any 20
-- keys, and up to 1,000 small ones.
-- Locks: none.
DROP PROCEDURE IF EXISTS sqlq_oldest_ready;
CREATE PROCEDURE sqlq_oldest_ready(
    p_queue VARBINARY(255), p_priority INT, p_tasks LONGTEXT CHARSET utf8mb4, p_is_listed BOOLEAN, OUT p_oldest_id BIGINT)
SQL SECURITY INVOKER BEGIN
    DECLARE v_from VARBINARY(513) DEFAULT '';
    DECLARE v_has_more BOOLEAN;
    DECLARE v_steps INT DEFAULT 0;

    -- A column that the index lacks keeps Oracle's MySQL from scanning all of it.
    SELECT EXISTS (SELECT 1 FROM sqlq_job_rows FORCE INDEX (to_serve)
                   WHERE state = 'ready' AND queue = p_queue AND priority = p_priority AND fair_key > '' /*!80000 AND LENGTH(task) > 0 */)
    INTO v_has_more;
    WHILE v_has_more AND v_steps < 20 DO
        SELECT COALESCE(LEAST(p_oldest_id, MIN(id)), p_oldest_id, MIN(id)), CONCAT(MAX(fair_key), x'00'), COUNT(*) = 50, v_steps + 1
        INTO p_oldest_id, v_from, v_has_more, v_steps FROM (
            SELECT id, fair_key FROM sqlq_job_rows FORCE INDEX (to_serve)
            WHERE state = 'ready' AND queue = p_queue AND priority = p_priority AND fair_key >= v_from /*!80000 AND LENGTH(task) > 0 */
              AND (p_tasks IS NULL OR (FIND_IN_SET(HEX(task), p_tasks) > 0) = p_is_listed AND NOT (needs_workflows AND FIND_IN_SET('-', p_tasks))) ORDER BY fair_key, id LIMIT 50) page;
    END WHILE;
END;
