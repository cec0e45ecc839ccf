-- sqlq_read_figures(span): finds the tasks' figures for the periods that overlap the last `span` seconds or, for null, for
-- all time.
-- PostgreSQL: it returns them, folded or not.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_read_figures(p_span double precision) RETURNS SETOF sqlq_task_stats
LANGUAGE sql STABLE AS $$
    WITH wanted AS (
        SELECT grain, coalesce(floor(date_part('epoch', statement_now) - p_span)::bigint - grain, -1) AS after_at
        FROM sqlq_grains, sqlq_now() statement_now WHERE longest_span >= p_span OR (p_span IS NULL AND grain = 0)
        ORDER BY grain LIMIT 1)
    SELECT * FROM sqlq_task_stats WHERE grain = (SELECT grain FROM wanted) AND period_at > (SELECT after_at FROM wanted)
    UNION ALL
    SELECT grain, period_at, task, measure, bucket, jobs, seconds, shortest, longest FROM sqlq_unfolded
    WHERE generation = ANY (sqlq_live_generations('tallies')) AND grain = (SELECT grain FROM wanted) AND period_at > (SELECT after_at FROM wanted)
$$;
