-- list_task_stats(span): the histograms of the attempts that ended in the last `span` seconds, which are at most 30
-- days, or for null of all. The span is widened to the start of a period of sqlq_grains. A row has task, measure, bucket,
-- jobs, seconds, shortest and longest. The measure is 'finished', 'retried' or 'failed' for the run times of such attempts,
-- or 'wait' for the time from when each fell due to its claim. The bucket is milliseconds, rounded down to one significant digit.
-- Locks: none. It is one statement, so a tally that is folded meanwhile is counted once.

-- statement: read
WITH wanted AS MATERIALIZED (
    SELECT grain, coalesce(CAST(now - :span AS INTEGER) - grain, -1) AS after_at FROM sqlq_grains, sqlq_clock
    WHERE longest_span >= :span OR (:span IS NULL AND grain = 0) ORDER BY grain LIMIT 1)
SELECT task, measure, bucket, sum(jobs) AS jobs, sum(seconds) AS seconds, min(shortest) AS shortest, max(longest) AS longest
FROM (
    SELECT task, measure, bucket, jobs, seconds, shortest, longest FROM wanted w CROSS JOIN sqlq_task_stats s ON s.grain = w.grain AND period_at > after_at
    UNION ALL
    SELECT task, measure, bucket, jobs, seconds, shortest, longest FROM wanted w JOIN sqlq_unfolded u ON u.grain = w.grain AND period_at > after_at)
GROUP BY 1, 2, 3 ORDER BY 1, 2, 3;
