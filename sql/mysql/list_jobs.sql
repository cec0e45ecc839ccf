-- CALL sqlq_list_jobs(state, queue, task, after_id, page_size): a page of jobs in id order. A null filter matches all.
-- Locks: none.
DROP PROCEDURE IF EXISTS sqlq_list_jobs;
CREATE PROCEDURE sqlq_list_jobs(
    p_state VARCHAR(20), p_queue TEXT CHARSET utf8mb4, p_task TEXT CHARSET utf8mb4, p_after_id BIGINT, p_page_size INT)
SQL SECURITY INVOKER BEGIN
    SELECT j.id, CONVERT(j.task USING utf8mb4) AS task, CONVERT(j.queue USING utf8mb4) AS queue, j.state, j.priority, j.attempts,
           TIMESTAMPDIFF(MICROSECOND, '1970-01-01', j.run_at) / 1e6 AS run_at
    FROM sqlq_job_rows j
    WHERE j.id > p_after_id AND (p_state IS NULL OR j.state = CONVERT(p_state USING utf8mb4) COLLATE utf8mb4_bin)
      AND (p_queue IS NULL OR j.queue = CAST(p_queue AS BINARY)) AND (p_task IS NULL OR j.task = CAST(p_task AS BINARY))
    ORDER BY j.id LIMIT p_page_size;
END;
