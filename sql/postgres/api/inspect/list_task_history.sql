-- sqlq_list_task_history(span, task): the figures of sqlq_list_task_stats for each period, of one task or, for null, of each.
-- A row has task, period_at (seconds since 1970), finished, retried, failed, run_seconds, longest_run and longest_wait.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_list_task_history(span double precision, p_task text)
RETURNS TABLE (
    task text, period_at bigint, finished bigint, retried bigint, failed bigint, run_seconds double precision,
    longest_run double precision, longest_wait double precision)
LANGUAGE sql STABLE SET search_path FROM CURRENT SET jit = off AS $$
    SELECT task, period_at,
           sum(CASE WHEN measure = 'finished' THEN jobs ELSE 0 END)::bigint,
           sum(CASE WHEN measure = 'retried' THEN jobs ELSE 0 END)::bigint,
           sum(CASE WHEN measure = 'failed' THEN jobs ELSE 0 END)::bigint,
           sum(CASE WHEN measure <> 'wait' THEN seconds ELSE 0 END),
           max(CASE WHEN measure <> 'wait' THEN longest ELSE 0 END),
           max(CASE WHEN measure = 'wait' THEN longest ELSE 0 END)
    FROM sqlq_read_figures(span) WHERE task = coalesce(p_task, task) GROUP BY 1, 2 ORDER BY 1, 2
$$;
