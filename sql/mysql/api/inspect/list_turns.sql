-- CALL sqlq_list_turns(order_key): that key or, given null, up to 100 at which jobs wait or a failed job is first, the latter first.
-- Each row has the job whose turn it is, and the number of jobs behind it.
-- Locks: none.
DROP PROCEDURE IF EXISTS sqlq_list_turns;
CREATE PROCEDURE sqlq_list_turns(p_order_key LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_key LONGBLOB DEFAULT p_order_key;

    SELECT CONVERT(counted.order_key USING utf8mb4) AS order_key, j.id AS job_id, CONVERT(j.task USING utf8mb4) AS task,
           CONVERT(j.queue USING utf8mb4) AS queue, j.state, counted.waiters
    FROM (SELECT order_key, COUNT(*) - 1 AS waiters, MIN(IF(place = 0, job_id, NULL)) AS holder_id FROM sqlq_terms FORCE INDEX (in_order)
          WHERE order_key IS NOT NULL AND (v_key IS NULL OR order_key = v_key) GROUP BY order_key) counted
    STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = counted.holder_id
    WHERE v_key IS NOT NULL OR counted.waiters > 0 OR j.state = 'failed'
    ORDER BY j.state <> 'failed', counted.waiters DESC, counted.order_key LIMIT 100;
END;
