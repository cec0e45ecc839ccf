-- sqlq_peek(process_id): whether sqlq_work has anything to do for this worker. Returns one row: wait, which is
-- 0 for now, the seconds until a slot expires, or null. Writes nothing but the mark that asks for a wake-up.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_peek(process_id bigint, OUT wait double precision)
LANGUAGE plpgsql SET search_path FROM CURRENT
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_hashjoin = off SET enable_mergejoin = off
SET plan_cache_mode = force_generic_plan SET jit = off  -- sqlq_work says why.
AS $$
BEGIN
    FOR v_look IN 1..2 LOOP  -- It looks again after asking for a wake-up, as a job may have come just before that.
        IF EXISTS (
            SELECT FROM sqlq_processes p JOIN sqlq_process_queues q ON q.process_id = p.id,
                        sqlq_candidates(q.first_name, q.last_name, p.max_priority, p.min_priority, 0, '{}', 1, NULL) c
            WHERE p.id = sqlq_peek.process_id AND c.ids IS NOT NULL
        ) OR sqlq_next_suspect(process_id) IS NOT NULL THEN
            wait := 0;
            RETURN;
        END IF;
        EXIT WHEN pg_sequence_last_value('sqlq_sleeping') = 1;
        PERFORM setval('sqlq_sleeping', 1);
    END LOOP;
    SELECT greatest(date_part('epoch', expires_at - sqlq_now()), 0) INTO wait
    FROM sqlq_slots WHERE expires_at IS NOT NULL ORDER BY expires_at LIMIT 1;
END $$;
