-- sqlq_promote_in_turns(gate, queue, priority, free, share): makes ready up to so many of a gate's
-- waiters of one queue, from that priority on. Within a priority it takes one from each fair key in turn. The gate keeps
-- cursors of its own, since a worker's are also moved by other jobs. The gate promotes again if these were too few, or if one
-- may go elsewhere.
-- PostgreSQL: the cursors are kept for each of the gates' locks. Returns how many it promoted.
-- Locks: the caller holds the gate. Tries the waiters.
CREATE OR REPLACE FUNCTION sqlq_promote_in_turns(p_gate text, p_queue text, p_priority integer, p_free integer, p_share integer)
RETURNS integer LANGUAGE plpgsql AS $$
DECLARE
    v_line text;
    v_last sqlq_gate_cursors := (SELECT c FROM sqlq_gate_cursors c WHERE lock_id = hashtext(p_gate) & 4095 ORDER BY number DESC LIMIT 1);
    v_cursor text;
    v_id bigint;
    v_next record;
    v_promoted integer := 0;
    v_any_lacks_keys boolean := false;
BEGIN
    WHILE p_priority IS NOT NULL LOOP
        v_line := concat(p_priority, ':', length(p_queue), ':', p_queue, p_gate);
        v_cursor := coalesce(v_last.cursors ->> v_line, '');
        WHILE v_promoted < least(p_free, p_share) LOOP
            SELECT id INTO v_id FROM sqlq_waiters(p_gate, 1, p_queue, p_priority, v_cursor, 9223372036854775807)
            WHERE queue = p_queue AND priority = p_priority ORDER BY fair_key COLLATE "C", id LIMIT 1;
            IF NOT FOUND THEN
                SELECT id INTO v_id FROM sqlq_waiters(p_gate, 1, p_queue, p_priority)
                WHERE queue = p_queue AND priority = p_priority ORDER BY fair_key COLLATE "C", id LIMIT 1;
            END IF;
            UPDATE sqlq_job_rows j SET state = 'ready', generation = DEFAULT, wait_kind = NULL, waits_on = NULL
            -- coalesce keeps the planner on the primary key, and off the index of waiters.
            WHERE id = (SELECT id FROM sqlq_job_rows WHERE id = v_id AND coalesce(waits_on, '') = p_gate FOR UPDATE SKIP LOCKED)
            RETURNING fair_key, (SELECT sqlq_lacks_keys(j, t) FROM sqlq_tasks t WHERE t.name = j.task) AS lacks_keys INTO v_next;
            EXIT WHEN NOT FOUND;
            v_cursor := v_next.fair_key;
            v_promoted := v_promoted + 1;
            v_any_lacks_keys := v_any_lacks_keys OR v_next.lacks_keys;
        END LOOP;
        v_last.cursors := CASE WHEN octet_length(v_last.cursors::text) < sqlq_size_limit('cursors bytes') THEN v_last.cursors ELSE '{}' END
                          || jsonb_build_object(v_line, v_cursor);
        EXIT WHEN v_id IS NOT NULL;  -- It has enough, or it has met a waiter that is locked.
        SELECT min(priority) INTO p_priority FROM sqlq_waiters(p_gate, 1, p_queue, p_priority) WHERE queue = p_queue;
    END LOOP;
    UPDATE sqlq_gate_cursors SET cursors = v_last.cursors, number = number + (pg_sequence_last_value('sqlq_generation') > 0 IS TRUE)::integer
    WHERE lock_id = v_last.lock_id AND number = v_last.number;
    IF NOT FOUND THEN
        INSERT INTO sqlq_gate_cursors (lock_id, number, cursors) VALUES (hashtext(p_gate) & 4095, 0, v_last.cursors);
    END IF;
    IF v_promoted < p_free OR v_any_lacks_keys THEN
        INSERT INTO sqlq_slots (gate, expires_at) VALUES (p_gate, 'epoch');
    END IF;
    RETURN v_promoted;
END $$;
