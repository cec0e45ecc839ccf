-- sqlq_offer_places(after): looks at a page of the gates that have waiters. One with a free place may have promoted a job
-- that no worker takes, because its lane is full or its queue has been paused since. So it is asked to promote again, and
-- if its first 10,000 waiters have several tasks, some of each become ready now. Give null at first. Returns one
-- row: offered, which is how many those were, and next, which is the "after" of the next page, or null after the last.
-- Locks: tries the waiters. It needs no gate, since a claim sends any surplus back to wait.
CREATE OR REPLACE FUNCTION sqlq_offer_places(after text, OUT offered integer, OUT next text)
LANGUAGE plpgsql SET search_path FROM CURRENT
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_hashjoin = off SET enable_mergejoin = off
SET plan_cache_mode = force_generic_plan SET jit = off  -- sqlq_work_on says why.
AS $$
DECLARE
    v_now constant timestamptz := sqlq_now();
    v_head sqlq_job_rows;
    v_ids bigint[];
    v_read integer := 0;
    v_count integer;
BEGIN
    offered := 0;
    next := after;
    WHILE v_read < 10000 LOOP
        next := sqlq_next_waited_gate(next);
        EXIT WHEN next IS NULL;
        v_read := v_read + 50;  -- A gate costs as much as fifty waiters.
        SELECT * INTO v_head FROM sqlq_job_rows
        WHERE id = (SELECT id FROM sqlq_waiters(next, 1) ORDER BY queue COLLATE "C", priority, fair_key COLLATE "C", id LIMIT 1);
        CONTINUE WHEN (SELECT g.capacity FROM (SELECT) one LEFT JOIN sqlq_tasks t ON t.name = v_head.task, sqlq_job_gates(v_head, t) g WHERE g.gate = next)
                      <= (SELECT places FROM sqlq_places_in_use(next, v_now));
        INSERT INTO sqlq_slots (gate, expires_at) VALUES (next, 'epoch');
        PERFORM sqlq_wake();
        SELECT count(*), CASE WHEN min(task) < max(task) THEN array_agg(id) FILTER (WHERE number <= 100) END INTO v_count, v_ids FROM (
            SELECT id, task, row_number() OVER (PARTITION BY task ORDER BY priority, id) AS number FROM (
                SELECT id, task, priority FROM sqlq_waiters(next, 10000) ORDER BY queue COLLATE "C", priority, fair_key COLLATE "C", id LIMIT 10000) waiters) numbered;
        v_read := v_read + v_count;
        UPDATE sqlq_job_rows SET state = 'ready', generation = DEFAULT, wait_kind = NULL, waits_on = NULL
        WHERE id = ANY (ARRAY(SELECT id FROM sqlq_job_rows WHERE id = ANY (v_ids) AND coalesce(waits_on, '') = next FOR UPDATE SKIP LOCKED));
        GET DIAGNOSTICS v_count = ROW_COUNT;
        offered := offered + v_count;
    END LOOP;
END $$;
