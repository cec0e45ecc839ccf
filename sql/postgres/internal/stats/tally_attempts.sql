-- sqlq_tally_attempts(tasks, outcomes, run_times, waits): adds attempts that have ended to the tallies. The arrays are
-- read side by side, and a missing outcome is 'finished'.
-- Locks: none. It only inserts.
CREATE OR REPLACE FUNCTION sqlq_tally_attempts(
    p_tasks text[], p_outcomes text[], p_run_times double precision[], p_waits double precision[]) RETURNS void
LANGUAGE plpgsql SET enable_sort = off AS $$
DECLARE
    v_now constant bigint := floor(date_part('epoch', sqlq_now()));
    v_longest constant double precision := sqlq_size_limit('seconds');
BEGIN
    INSERT INTO sqlq_tallies (taken_at, task, outcome, run_bucket, wait_bucket, jobs, run_seconds, wait_seconds)
    SELECT v_now, task COLLATE "C", coalesce(outcome, 'finished'), sqlq_bucket(run_time), sqlq_bucket(wait), count(*), sum(run_time), sum(wait)
    FROM (SELECT unnest(p_tasks) AS task, unnest(p_outcomes) AS outcome, least(greatest(unnest(p_run_times), 0), v_longest) AS run_time,
                 greatest(unnest(p_waits), 0) AS wait) attempts
    GROUP BY 2, outcome, 4, 5;
END $$;
