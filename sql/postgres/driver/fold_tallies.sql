-- sqlq_fold_tallies(most): once the oldest tally is 10 seconds old, adds up to `most` (at most 10,000) of them to the
-- tasks' figures, and forgets the periods that are too old. sqlq_dispatch does this too. Returns one row: folded.
-- Locks: tries the oldest tally, so that callers take turns. Then the figures, in order, which no worker wants.
CREATE OR REPLACE FUNCTION sqlq_fold_tallies(most integer, OUT folded integer)
LANGUAGE plpgsql SET search_path FROM CURRENT
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_hashjoin = off SET enable_mergejoin = off
SET plan_cache_mode = force_generic_plan SET jit = off  -- sqlq_work_on says why.
AS $$
DECLARE
    v_now constant bigint := floor(date_part('epoch', sqlq_now()));
    v_rows tid[];  -- These addresses hold while the rows are locked.
    v_grain record;
BEGIN
    folded := 0;
    -- Under an older snapshot, meeting another caller's rows would fail the transaction.
    IF current_setting('transaction_isolation') <> 'read committed' THEN
        RETURN;
    END IF;
    PERFORM FROM sqlq_tallies WHERE abs(v_now - taken_at) >= 10 AND id = (
        SELECT min((SELECT id FROM sqlq_tallies WHERE generation BETWEEN live AND live ORDER BY generation, id LIMIT 1))
        FROM unnest(sqlq_live_generations('tallies')) live) FOR UPDATE SKIP LOCKED;
    IF NOT FOUND THEN
        RETURN;
    END IF;
    v_rows := ARRAY(
        SELECT ctid FROM sqlq_tallies WHERE generation = ANY (sqlq_live_generations('tallies'))
        ORDER BY generation, id LIMIT least(most, sqlq_size_limit('jobs per call')) FOR UPDATE SKIP LOCKED);
    INSERT INTO sqlq_task_stats AS s (grain, period_at, task, measure, bucket, jobs, seconds, shortest, longest)
    SELECT grain, period_at, task, measure, bucket, sum(jobs), sum(seconds), min(shortest), max(longest)
    FROM sqlq_unfolded WHERE address = ANY (v_rows) GROUP BY 1, 2, 3, 4, 5 ORDER BY 1, 2, 3, 4, 5
    ON CONFLICT (grain, period_at, task, measure, bucket) DO UPDATE
    SET jobs = s.jobs + excluded.jobs, seconds = s.seconds + excluded.seconds,
        shortest = least(s.shortest, excluded.shortest), longest = greatest(s.longest, excluded.longest);
    DELETE FROM sqlq_tallies WHERE ctid = ANY (v_rows);
    FOR v_grain IN SELECT * FROM sqlq_grains WHERE grain > 0 LOOP  -- A join could read every period.
        DELETE FROM sqlq_task_stats WHERE grain = v_grain.grain AND period_at < v_now - v_grain.longest_span - v_grain.grain;
    END LOOP;
    folded := cardinality(v_rows);
END $$;
