-- sqlq_peek_at(process_id, options): does as sqlq_peek, for a call to sqlq_work_on with these options.
-- Locks: none.

-- sqlq_next_upkeep(): when a slot next expires, or a note or an override is due. A loop starts faster than a join would.
CREATE OR REPLACE FUNCTION sqlq_next_upkeep(OUT next_at timestamptz) LANGUAGE plpgsql STABLE AS $$
DECLARE
    v_of_slots constant bigint[] := sqlq_live_generations('slots');
    v_of_notes constant bigint[] := sqlq_live_generations('notes');
BEGIN
    FOR v_number IN 1..greatest(cardinality(v_of_slots), cardinality(v_of_notes)) LOOP
        next_at := least(next_at, (SELECT min(expires_at) FROM sqlq_slots WHERE generation = v_of_slots[v_number]),
                         (SELECT min(due_at) FROM sqlq_notes WHERE generation = v_of_notes[v_number]), (SELECT min(due_at) FROM sqlq_overrides));
    END LOOP;
END $$;

CREATE OR REPLACE FUNCTION sqlq_peek_at(process_id bigint, options jsonb, OUT wait double precision)
LANGUAGE plpgsql SET search_path FROM CURRENT
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_hashjoin = off SET enable_mergejoin = off
SET plan_cache_mode = force_generic_plan SET jit = off  -- sqlq_work_on says why.
AS $$
DECLARE
    v_filter record;
    v_process sqlq_processes;
    v_next_at timestamptz;
BEGIN
    SELECT * INTO v_process FROM sqlq_processes WHERE id = process_id;
    v_filter := sqlq_task_filter(v_process, options);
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
        v_next_at := sqlq_next_upkeep();
        EXIT WHEN v_next_at <= sqlq_now() OR pg_sequence_last_value('sqlq_sleeping') = 1;
        PERFORM setval('sqlq_sleeping', 1);
    END LOOP;
    wait := CASE WHEN v_next_at IS NOT NULL THEN greatest(date_part('epoch', v_next_at - sqlq_now()), 0) END;
END $$;
