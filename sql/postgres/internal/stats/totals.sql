-- sqlq_totals(): one row with the running totals of outcomes, now. They are the tasks' figures for all time, folded
-- or not, and what was counted before those figures began.
-- Locks: none. It is one statement, so a tally that is folded meanwhile is counted once.
CREATE OR REPLACE FUNCTION sqlq_totals() RETURNS TABLE (taken_at bigint, finished bigint, retried bigint, failed bigint)
LANGUAGE sql SET enable_seqscan = off SET jit = off AS $$
    SELECT floor(date_part('epoch', sqlq_now()))::bigint,
           coalesce(sum(jobs) FILTER (WHERE outcome = 'finished'), 0)::bigint
               + coalesce((SELECT finished FROM sqlq_samples WHERE taken_at = -1), 0),
           coalesce(sum(jobs) FILTER (WHERE outcome = 'retried'), 0)::bigint
               + coalesce((SELECT retried FROM sqlq_samples WHERE taken_at = -1), 0),
           coalesce(sum(jobs) FILTER (WHERE outcome = 'failed'), 0)::bigint
               + coalesce((SELECT failed FROM sqlq_samples WHERE taken_at = -1), 0)
    FROM (SELECT measure AS outcome, jobs FROM sqlq_task_stats WHERE grain = 0 AND measure <> 'wait'
          UNION ALL SELECT outcome, jobs FROM sqlq_tallies WHERE generation = ANY (sqlq_live_generations('tallies'))) counted
$$;
