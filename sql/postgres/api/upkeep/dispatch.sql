-- sqlq_dispatch(batch_size): makes ready up to batch_size (at most 10,000) scheduled jobs that are due, earliest first.
-- Before that it adds old tallies to the tasks' figures, and does as sqlq_follow_up. Returns one row: dispatched.
-- PostgreSQL: while there are generations, it also takes a census, so that they end even on an idle queue.
-- Locks: as sqlq_fold_tallies and sqlq_follow_up, and then tries the jobs. Last, as sqlq_end_census.

-- sqlq_is_census_due(): whether there are generations, and no census has just been taken. Logical replication brings rows in
-- their generations, but leaves the sequence as it was, so the census is asked too.
CREATE OR REPLACE FUNCTION sqlq_is_census_due() RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    v_newest constant bigint := pg_sequence_last_value('sqlq_generation');
    v_last record;
BEGIN
    SELECT generation, taken_at INTO v_last FROM sqlq_censuses ORDER BY id DESC LIMIT 1;
    IF v_newest > 0 AND v_last.generation = v_newest THEN
        RETURN v_last.taken_at NOT BETWEEN clock_timestamp() - interval '0.5 s' AND clock_timestamp();
    END IF;
    RETURN v_newest <> 0 OR v_last.generation <> 0;
END $$;

CREATE OR REPLACE FUNCTION sqlq_dispatch(batch_size integer, OUT dispatched integer)
LANGUAGE plpgsql SET search_path FROM CURRENT
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_hashjoin = off SET enable_mergejoin = off
SET plan_cache_mode = force_generic_plan SET jit = off  -- sqlq_work_on says why.
AS $$
DECLARE
    v_now constant timestamptz := sqlq_now();
    v_most constant integer := least(batch_size, sqlq_size_limit('jobs per call'));
    v_takes_census constant boolean := CASE WHEN sqlq_is_census_due() THEN sqlq_begin_census(false) END;
BEGIN
    PERFORM sqlq_fold_tallies(sqlq_size_limit('tallies per dispatch'));
    PERFORM sqlq_follow_up(NULL);
    UPDATE sqlq_job_rows SET state = 'ready', generation = (SELECT sqlq_own_generation()), due_at = NULL, wait_kind = NULL, waits_on = NULL
    WHERE id = ANY (ARRAY(
        SELECT id FROM unnest(sqlq_live_generations('scheduled')) live, LATERAL (
            SELECT id, due_at FROM sqlq_job_rows WHERE generation = live AND due_at <= v_now ORDER BY due_at, id LIMIT v_most FOR UPDATE SKIP LOCKED) due
        ORDER BY due_at, id LIMIT v_most));
    GET DIAGNOSTICS dispatched = ROW_COUNT;
    IF dispatched > 0 THEN
        PERFORM sqlq_wake();
    END IF;
    IF v_takes_census THEN
        PERFORM sqlq_end_census(false);
    END IF;
END $$;
