-- sqlq_promote_in_turns(gate, queue, priority, free, share): makes ready up to so many of a gate's
-- waiters of one queue and priority, taking one from each fair key in turn. The gate keeps a cursor of its own, since a
-- worker's is also moved by other jobs. The gate promotes again if these were too few, or if one may go elsewhere.
-- PostgreSQL: the cursors are in the row of the gate's lock. Returns how many it promoted.
-- Locks: the caller holds the gate. Tries the waiters.
CREATE OR REPLACE FUNCTION sqlq_promote_in_turns(p_gate text, p_queue text, p_priority integer, p_free integer, p_share integer)
RETURNS integer LANGUAGE plpgsql AS $$
DECLARE
    v_line constant text := concat(p_priority, ':', length(p_queue), ':', p_queue, p_gate);
    v_cursors constant jsonb := (SELECT cursors FROM sqlq_gate_locks WHERE id = hashtext(p_gate) & 4095);
    v_cursor text := coalesce(v_cursors ->> v_line, '');
    v_next record;
    v_promoted integer := 0;
    v_any_lacks_keys boolean := false;
BEGIN
    WHILE v_promoted < least(p_free, p_share) LOOP
        UPDATE sqlq_job_rows j SET state = 'ready', wait_kind = NULL, waits_on = NULL WHERE id = (
            -- coalesce keeps the planner on the primary key, and off the index of waiters.
            SELECT id FROM sqlq_job_rows WHERE coalesce(waits_on, '') = p_gate AND id = coalesce(
                (SELECT id FROM sqlq_job_rows WHERE waits_on = p_gate AND queue = p_queue AND priority = p_priority AND fair_key > v_cursor
                 ORDER BY fair_key, id LIMIT 1),
                (SELECT id FROM sqlq_job_rows WHERE waits_on = p_gate AND queue = p_queue AND priority = p_priority ORDER BY fair_key, id LIMIT 1))
            FOR UPDATE SKIP LOCKED)
        RETURNING fair_key, (SELECT sqlq_lacks_keys(j, t) FROM sqlq_tasks t WHERE t.name = j.task) AS lacks_keys INTO v_next;
        EXIT WHEN NOT FOUND;
        v_cursor := v_next.fair_key;
        v_promoted := v_promoted + 1;
        v_any_lacks_keys := v_any_lacks_keys OR v_next.lacks_keys;
    END LOOP;
    UPDATE sqlq_gate_locks
    SET cursors = CASE WHEN octet_length(v_cursors::text) < sqlq_size_limit('cursors bytes') THEN v_cursors ELSE '{}' END || jsonb_build_object(v_line, v_cursor)
    WHERE id = hashtext(p_gate) & 4095;
    IF v_promoted < p_free OR v_any_lacks_keys THEN
        INSERT INTO sqlq_slots (gate, expires_at) VALUES (p_gate, 'epoch');
    END IF;
    RETURN v_promoted;
END $$;
