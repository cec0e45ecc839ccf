-- sqlq_promote(gate, flood): makes ready as many waiters as the gate has free slots, by priority, in every
-- queue that has some: one queue may be paused or unserved. A claim sends any surplus back to wait.
-- Given flood, a gate with any free slot lets up to 10,000 waiters of each queue go. Returns how many.
-- Locks: the caller holds the gate. Tries the waiters.
CREATE OR REPLACE FUNCTION sqlq_promote(p_gate text, p_flood boolean) RETURNS integer
LANGUAGE plpgsql AS $$
DECLARE
    v_queue text COLLATE "C" := '';
    v_best_id bigint;
    v_free bigint;
    v_ids bigint[];
    v_changed integer;
    v_any_lacks_keys boolean;
    v_promoted integer := 0;
    v_unfinished boolean := false;
BEGIN
    LOOP
        SELECT queue, id INTO v_queue, v_best_id FROM sqlq_job_rows
        WHERE waits_on = p_gate AND queue > v_queue ORDER BY queue, priority, id LIMIT 1;
        EXIT WHEN NOT FOUND;
        -- If a publish has taken this gate from the waiter's task, it has no limit, and every waiter goes.
        v_free := coalesce((SELECT min(capacity) FROM sqlq_job_gates(v_best_id) WHERE gate = p_gate), 2147483647)
                  - (SELECT count(job_id) FROM sqlq_slots WHERE gate = p_gate);
        CONTINUE WHEN v_free <= 0;
        v_ids := ARRAY(
            SELECT id FROM sqlq_job_rows WHERE waits_on = p_gate AND queue = v_queue
            ORDER BY priority, id LIMIT CASE WHEN p_flood THEN 10000 ELSE least(v_free, 1000) END);
        WITH promoted AS (
            UPDATE sqlq_job_rows j SET state = 'ready', wait_kind = NULL, waits_on = NULL
            WHERE id = ANY (ARRAY(  -- coalesce keeps the planner on the primary key, and off the index of waiters.
                SELECT id FROM sqlq_job_rows WHERE id = ANY (v_ids) AND coalesce(waits_on, '') = p_gate
                FOR UPDATE SKIP LOCKED))
            RETURNING EXISTS (SELECT FROM sqlq_tasks t WHERE t.name = j.task AND sqlq_lacks_keys(j, t)) AS lacks_keys)
        SELECT count(*), count(*) FILTER (WHERE lacks_keys) > 0 INTO v_changed, v_any_lacks_keys FROM promoted;
        v_promoted := v_promoted + v_changed;
        -- A job whose keys are out of date may go to another gate, and leave its place here unused.
        v_unfinished := v_unfinished OR v_any_lacks_keys OR v_changed < cardinality(v_ids) OR (v_changed = 1000 AND v_free > 1000);
    END LOOP;
    IF v_unfinished THEN
        INSERT INTO sqlq_slots (gate, expires_at) VALUES (p_gate, 'epoch');
    END IF;
    IF v_promoted > 0 THEN
        PERFORM sqlq_wake();
    END IF;
    RETURN v_promoted;
END $$;
