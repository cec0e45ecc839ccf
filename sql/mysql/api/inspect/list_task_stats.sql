-- CALL sqlq_list_task_stats(span): the histograms of the attempts that ended in the last `span` seconds, which are at most 30
-- days, or for null of all. The span is widened to the start of a period of sqlq_grains. A row has task, measure, bucket,
-- jobs, seconds, shortest and longest. The measure is 'finished', 'retried' or 'failed' for the run times of such attempts,
-- or 'wait' for the time from when each fell due to its claim. The bucket is milliseconds, rounded down to one significant digit.
-- Locks: none. It is one statement, so a tally that is folded meanwhile is counted once.
DROP PROCEDURE IF EXISTS sqlq_list_task_stats;
CREATE PROCEDURE sqlq_list_task_stats(p_span DOUBLE)
SQL SECURITY INVOKER BEGIN
    DECLARE v_grain INT;
    DECLARE v_after_at BIGINT;

    CALL sqlq_choose_grain(p_span, v_grain, v_after_at);
    SELECT CONVERT(figures.task USING utf8mb4) AS task, measure, bucket, CAST(SUM(jobs) AS SIGNED) AS jobs, SUM(seconds) AS seconds,
           MIN(shortest) AS shortest, MAX(longest) AS longest
    FROM (
        SELECT task, measure, bucket, jobs, seconds, shortest, longest FROM sqlq_task_stats WHERE grain = v_grain AND period_at > v_after_at
        UNION ALL
        SELECT task, measure, bucket, jobs, seconds, shortest, longest FROM sqlq_unfolded WHERE grain = v_grain AND period_at > v_after_at) figures
    GROUP BY figures.task, measure, bucket ORDER BY figures.task, measure, bucket;
END;
