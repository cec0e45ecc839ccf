-- CALL sqlq_list_task_history(span, task): the figures of sqlq_list_task_stats for each period, of one task or, for null, of each.
-- A row has task, period_at (seconds since 1970), finished, retried, failed, run_seconds, longest_run and longest_wait.
-- Locks: none.
DROP PROCEDURE IF EXISTS sqlq_list_task_history;
CREATE PROCEDURE sqlq_list_task_history(p_span DOUBLE, p_task TEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_grain INT;
    DECLARE v_after_at BIGINT;

    CALL sqlq_choose_grain(p_span, v_grain, v_after_at);
    SELECT CONVERT(figures.task USING utf8mb4) AS task, period_at,
           CAST(SUM(CASE WHEN measure = 'finished' THEN jobs ELSE 0 END) AS SIGNED) AS finished,
           CAST(SUM(CASE WHEN measure = 'retried' THEN jobs ELSE 0 END) AS SIGNED) AS retried,
           CAST(SUM(CASE WHEN measure = 'failed' THEN jobs ELSE 0 END) AS SIGNED) AS failed,
           SUM(CASE WHEN measure <> 'wait' THEN seconds ELSE 0 END) AS run_seconds,
           MAX(CASE WHEN measure <> 'wait' THEN longest ELSE 0 END) AS longest_run,
           MAX(CASE WHEN measure = 'wait' THEN longest ELSE 0 END) AS longest_wait
    FROM (
        SELECT task, period_at, measure, jobs, seconds, longest FROM sqlq_task_stats WHERE grain = v_grain AND period_at > v_after_at
        UNION ALL
        SELECT task, period_at, measure, jobs, seconds, longest FROM sqlq_unfolded WHERE grain = v_grain AND period_at > v_after_at) figures
    WHERE p_task IS NULL OR figures.task = CAST(p_task AS BINARY)
    GROUP BY figures.task, period_at ORDER BY figures.task, period_at;
END;
