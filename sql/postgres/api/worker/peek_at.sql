-- sqlq_peek_at(process_id, options): does as sqlq_peek, for a call to sqlq_work_on with these options.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_peek_at(process_id bigint, options jsonb, OUT wait double precision)
LANGUAGE plpgsql SET search_path FROM CURRENT
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_hashjoin = off SET enable_mergejoin = off
SET plan_cache_mode = force_generic_plan SET jit = off  -- sqlq_work_on says why.
AS $$
DECLARE
    v_filter record := sqlq_task_filter(process_id, options);
    v_process sqlq_processes;
    v_next_at timestamptz;
BEGIN
    SELECT * INTO v_process FROM sqlq_processes WHERE id = process_id;
    FOR v_look IN 1..2 LOOP  -- It looks again after asking for a wake-up, as a job may have come just before that.
        IF v_process.suspects IS DISTINCT FROM 'only' AND EXISTS (
            SELECT FROM sqlq_process_queues q, sqlq_find_candidates(
                q.first_name, q.last_name, v_process.max_priority, v_process.min_priority, 0,
                v_filter.names, v_filter.is_listed, 1) c
            WHERE q.process_id = v_process.id AND c.ids IS NOT NULL
        ) OR EXISTS (SELECT FROM sqlq_open_suspects(v_process, v_filter.names, v_filter.is_listed)) THEN
            wait := 0;
            RETURN;
        END IF;
        v_next_at := least(
            (SELECT min((SELECT min(expires_at) FROM sqlq_slots WHERE generation = live)) FROM unnest(sqlq_live_generations('slots')) live),
            (SELECT min((SELECT min(due_at) FROM sqlq_notes WHERE generation = live)) FROM unnest(sqlq_live_generations('notes')) live),
            (SELECT min(due_at) FROM sqlq_overrides));
        EXIT WHEN v_next_at <= sqlq_now() OR pg_sequence_last_value('sqlq_sleeping') = 1;
        PERFORM setval('sqlq_sleeping', 1);
    END LOOP;
    wait := CASE WHEN v_next_at IS NOT NULL THEN greatest(date_part('epoch', v_next_at - sqlq_now()), 0) END;
END $$;
