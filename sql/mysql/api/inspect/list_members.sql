-- CALL sqlq_list_members(batch_id, state, low_id, page_size): a page of a batch's kept members in id order, with the columns of
-- list_jobs. A null state matches all.
-- Locks: none.
DROP PROCEDURE IF EXISTS sqlq_list_members;
CREATE PROCEDURE sqlq_list_members(p_batch_id BIGINT, p_state VARCHAR(20) CHARSET ascii, p_low_id BIGINT, p_page_size INT)
SQL SECURITY INVOKER BEGIN
    SELECT j.id, CONVERT(j.task USING utf8mb4) AS task, CONVERT(j.queue USING utf8mb4) AS queue, j.state, j.priority, j.attempts,
           TIMESTAMPDIFF(MICROSECOND, '1970-01-01', j.run_at) / 1e6 AS run_at
    FROM sqlq_members m STRAIGHT_JOIN sqlq_job_rows j FORCE INDEX (PRIMARY) ON j.id = m.job_id
    WHERE m.batch_id = p_batch_id AND m.job_id >= p_low_id AND (p_state IS NULL OR j.state = p_state)
    ORDER BY m.job_id LIMIT p_page_size;
END;
