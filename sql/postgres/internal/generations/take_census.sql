-- sqlq_begin_census(is_wasteful) and sqlq_end_census(is_wasteful): keep searches cheap beside an old snapshot. The first chooses the generation
-- that writers use from now on, and says whether the caller must go on to the second, as the last thing in its transaction.
-- That moves rows out of old generations, and lists the generations that still have any.
-- is_wasteful says that calls for work have stepped over many dead entries. While the snapshot that keeps those is open, each
-- census starts a new generation. Afterwards every row returns to generation 0, and searches no longer read a census.
-- Locks: tries the one lock that every census takes, and then as sqlq_move_on. Never waits.

-- sqlq_is_kept(canary_id): whether some snapshot is older than this deleted row, wherever it is held. The first search marks
-- the row's index entry if nobody can see it any more, and the second counts the entry only if it is unmarked.
CREATE OR REPLACE FUNCTION sqlq_is_kept(p_canary_id bigint) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    v_dead bigint;
BEGIN
    PERFORM FROM sqlq_canaries WHERE id = p_canary_id;
    v_dead := sqlq_dead_entries('{sqlq_canaries_pkey}');
    PERFORM FROM sqlq_canaries WHERE id = p_canary_id;
    RETURN sqlq_dead_entries('{sqlq_canaries_pkey}') > v_dead;
END $$;

CREATE OR REPLACE FUNCTION sqlq_begin_census(p_is_wasteful boolean) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    v_newest bigint;
    v_last sqlq_censuses;
BEGIN
    -- The transaction's id must be given out after the change below, so that it exceeds that of every writer who missed it.
    IF pg_current_xact_id_if_assigned() IS NOT NULL OR current_setting('transaction_isolation') <> 'read committed' THEN
        RETURN false;
    ELSIF NOT pg_try_advisory_xact_lock(hashtext('sqlq census'), 'sqlq_censuses'::regclass::oid::integer) THEN
        RETURN false;
    END IF;
    v_newest := pg_sequence_last_value('sqlq_generation');
    v_last := sqlq_last_census();
    PERFORM setval('sqlq_generation', CASE
        -- Rows that came from another server may be in any generation.
        WHEN v_last.id IS NULL OR v_newest IS NULL
            THEN CASE WHEN v_newest <> 0 OR EXISTS (SELECT FROM sqlq_censuses WHERE generation <> 0) THEN -1 ELSE 0 END
        WHEN v_newest <> v_last.generation THEN v_newest  -- A census that was rolled back has chosen already.
        WHEN NOT sqlq_is_kept(v_last.canary_id) THEN CASE WHEN v_last.is_settled THEN 0 ELSE -1 END
        WHEN v_newest <= 0 AND NOT p_is_wasteful THEN v_newest
        -- Every search pays for each generation, so the moves must catch up before there are more.
        WHEN v_newest > 0 AND (SELECT max(cardinality(value::bigint[])) FROM jsonb_each_text(v_last.lists)) >= 8 THEN v_newest
        ELSE v_last.id END);
    RETURN true;
END $$;

-- sqlq_list_writers(last): the transactions that are open, each paired with every generation that it may have rows in.
-- The generation is null where that is not known.
CREATE OR REPLACE FUNCTION sqlq_list_writers(p_last sqlq_censuses, p_id bigint, p_newest bigint, OUT writers bigint[], OUT written bigint[])
LANGUAGE plpgsql AS $$
BEGIN
    WITH open_now (writer) AS (
        SELECT pg_snapshot_xip(pg_current_snapshot())::text::bigint
        UNION ALL SELECT generate_series(pg_snapshot_xmax(pg_current_snapshot())::text::bigint, p_id - 1))
    SELECT coalesce(array_agg(writer), '{}'), coalesce(array_agg(generation), '{}') INTO writers, written FROM (
        SELECT * FROM unnest(p_last.writers, p_last.written) earlier (writer, generation) WHERE writer IN (SELECT writer FROM open_now)
        UNION SELECT writer, greatest(p_last.generation, 0) FROM open_now WHERE writer >= p_last.generation
        UNION SELECT writer, CASE p_newest WHEN 0 THEN 0 END FROM open_now WHERE p_last.id IS NULL
        UNION SELECT writer, writer FROM open_now WHERE writer < p_newest) awaited (writer, generation);
END $$;

CREATE OR REPLACE FUNCTION sqlq_end_census(p_is_wasteful boolean) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    v_debt constant bigint := least(pg_sequence_last_value('sqlq_waste'), 0);
    v_last sqlq_censuses;
    v_new sqlq_censuses;
    v_list text;
    v_left record;
    v_spare integer;
    v_moved integer := 0;
BEGIN
    v_last := sqlq_last_census();
    v_new.id := pg_current_xact_id()::text;
    v_new.generation := pg_sequence_last_value('sqlq_generation');
    -- Writers come before rows, so that one which commits meanwhile is counted twice, and not missed.
    SELECT * INTO v_new.writers, v_new.written FROM sqlq_list_writers(v_last, v_new.id, v_new.generation);
    v_new.is_settled := v_new.generation <= 0 AND 0 = ALL (v_new.written) IS TRUE;
    v_new.lists := '{}';

    -- A move costs as much as 150 dead entries. Beyond a few, moves wait until searches have wasted as much as the last ones cost,
    -- since a backlog that is being used up would otherwise be moved again and again.
    v_spare := CASE WHEN v_debt = 0 OR v_new.generation <= 0 THEN sqlq_size_limit('moves per census') ELSE 0 END;
    FOR v_list IN SELECT list FROM sqlq_aging_indexes() GROUP BY list ORDER BY min(most_dead), list LOOP
        v_left := sqlq_move_on(v_list, v_new.id, v_new.generation, greatest(v_last.generation, 0), v_spare - v_moved);
        v_moved := v_moved + v_left.spent;
        v_new.lists := v_new.lists || jsonb_build_object(v_list, v_left.generations::text);
        v_new.ranges := coalesce(v_left.ranges, v_new.ranges);
        v_new.is_settled := v_new.is_settled AND v_left.generations = '{0}';
    END LOOP;
    PERFORM setval('sqlq_waste', CASE WHEN v_new.generation > 0 THEN v_debt - 150 * v_moved ELSE 0 END);

    -- The canary dates from when the generations began, so they last as long as the snapshots of that time. Later it dates from
    -- when the last row had returned, so that no snapshot which sees one elsewhere is left when the censuses end.
    IF (v_new.generation > 0 AND v_last.generation > 0) OR (v_new.is_settled AND v_last.is_settled AND NOT p_is_wasteful) THEN
        v_new.canary_id := v_last.canary_id;
    ELSE
        INSERT INTO sqlq_canaries (id) VALUES (v_new.id) RETURNING id INTO v_new.canary_id;
        DELETE FROM sqlq_canaries WHERE id = v_new.id;
    END IF;
    IF v_new.generation > 0 THEN  -- A call that is under way may still add a job to the history, with an earlier time.
        v_new.history_from := least(sqlq_now() - interval '10 s', (
            SELECT min(finished_at) FROM sqlq_finished_rows WHERE finished_at >= coalesce(v_last.history_from, '-infinity')));
    END IF;
    v_new.taken_at := clock_timestamp();
    DELETE FROM sqlq_censuses WHERE id = (SELECT max(id) FROM sqlq_censuses);
    INSERT INTO sqlq_censuses SELECT (v_new).*;
END $$;
