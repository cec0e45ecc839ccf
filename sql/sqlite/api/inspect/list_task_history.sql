-- list_task_history(span, task): the figures of sqlq_list_task_stats for each period, of one task or, for null, of each.
-- A row has task, period_at (seconds since 1970), finished, retried, failed, run_seconds, longest_run and longest_wait.
-- Locks: none.

-- statement: read
WITH wanted AS MATERIALIZED (
    SELECT grain, coalesce(CAST(now - :span AS INTEGER) - grain, -1) AS after_at FROM sqlq_grains, sqlq_clock
    WHERE longest_span >= :span OR (:span IS NULL AND grain = 0) ORDER BY grain LIMIT 1)
SELECT task, period_at,
       sum(CASE WHEN measure = 'finished' THEN jobs ELSE 0 END) AS finished,
       sum(CASE WHEN measure = 'retried' THEN jobs ELSE 0 END) AS retried,
       sum(CASE WHEN measure = 'failed' THEN jobs ELSE 0 END) AS failed,
       sum(CASE WHEN measure <> 'wait' THEN seconds ELSE 0 END) AS run_seconds,
       max(CASE WHEN measure <> 'wait' THEN longest ELSE 0 END) AS longest_run,
       max(CASE WHEN measure = 'wait' THEN longest ELSE 0 END) AS longest_wait
FROM (
    SELECT task, period_at, measure, jobs, seconds, longest FROM wanted w CROSS JOIN sqlq_task_stats s ON s.grain = w.grain AND period_at > after_at
    UNION ALL
    SELECT task, period_at, measure, jobs, seconds, longest FROM wanted w JOIN sqlq_unfolded u ON u.grain = w.grain AND period_at > after_at)
WHERE task = coalesce(:task, task) GROUP BY 1, 2 ORDER BY 1, 2;
