-- sqlq_list_task_stats(span): the histograms of the attempts that ended in the last `span` seconds, which are at most 30
-- days, or for null of all. The span is widened to the start of a period of sqlq_grains. A row has task, measure, bucket,
-- jobs, seconds, shortest and longest. The measure is 'finished', 'retried' or 'failed' for the run times of such attempts,
-- or 'wait' for the time from when each fell due to its claim. The bucket is milliseconds, rounded down to one significant digit.
-- Locks: none. It is one statement, so a tally that is folded meanwhile is counted once.
CREATE OR REPLACE FUNCTION sqlq_list_task_stats(span double precision)
RETURNS TABLE (
    task text, measure text, bucket bigint, jobs bigint, seconds double precision, shortest double precision, longest double precision)
LANGUAGE sql STABLE SET search_path FROM CURRENT SET jit = off AS $$
    SELECT task, measure, bucket, sum(jobs)::bigint, sum(seconds), min(shortest), max(longest)
    FROM sqlq_read_figures(span) GROUP BY 1, 2, 3 ORDER BY 1, 2, 3
$$;
