-- sqlq_promote_waiters(gates, flood): makes ready as many waiters as a gate has free places, by priority, in every queue
-- that has some: one queue may be paused or unserved. A claim sends any surplus back to wait. Given flood, a gate with any
-- free place lets up to 10,000 waiters of each queue go.
-- PostgreSQL: it returns how many it promoted.
-- Locks: the caller holds the gates. Tries the waiters.
CREATE OR REPLACE FUNCTION sqlq_promote_waiters(p_gates text[], p_flood boolean) RETURNS integer
LANGUAGE plpgsql AS $$
DECLARE
    v_now constant timestamptz := sqlq_now();
    v_share constant integer := CASE WHEN p_flood THEN 10000 ELSE 2 + 1000 / cardinality(p_gates) END;
    v_promoted integer;
BEGIN
    WITH RECURSIVE lines AS (  -- There is a row for the first waiter in each queue at each gate.
        SELECT gate, head.* FROM unnest(p_gates) gate, LATERAL (
            SELECT queue, priority, id FROM sqlq_job_rows WHERE waits_on = gate ORDER BY queue, priority, id LIMIT 1) head
        UNION ALL
        SELECT line.gate, head.* FROM lines line, LATERAL (
            SELECT queue, priority, id FROM sqlq_job_rows
            WHERE waits_on = line.gate AND queue > line.queue ORDER BY queue, priority, id LIMIT 1) head
    ), chosen AS MATERIALIZED (
        SELECT line.gate, line.queue, room.free, locked.id, locked.lacks_keys FROM lines line, LATERAL (
            -- If a publish has taken this gate from the waiter's task, it has no limit, and every waiter goes.
            SELECT coalesce((SELECT g.capacity FROM sqlq_job_rows j LEFT JOIN sqlq_tasks t ON t.name = j.task, sqlq_job_gates(j, t) g
                             WHERE j.id = line.id AND g.gate = line.gate), 2147483647) - used.places AS free
            FROM sqlq_places_in_use(line.gate, v_now) used OFFSET 0) room, LATERAL (
            SELECT id FROM sqlq_job_rows
            WHERE waits_on = line.gate AND queue = line.queue AND (priority, id) >= (line.priority, line.id)
            ORDER BY priority, id LIMIT CASE WHEN room.free <= 0 THEN 0 WHEN p_flood THEN v_share ELSE least(room.free, v_share) END) waiter
        LEFT JOIN LATERAL (
            SELECT j.id, (SELECT sqlq_lacks_keys(j, t) FROM sqlq_tasks t WHERE t.name = j.task) AS lacks_keys FROM sqlq_job_rows j
            -- coalesce keeps the planner on the primary key, and off the index of waiters.
            WHERE j.id = waiter.id AND coalesce(j.waits_on, '') = line.gate FOR UPDATE SKIP LOCKED) locked ON true
    ), unfinished AS (
        -- A gate promotes again if it has more room, or if a waiter was locked, or may go elsewhere for its new keys.
        INSERT INTO sqlq_slots (gate, expires_at)
        SELECT DISTINCT gate, timestamptz 'epoch' FROM chosen GROUP BY gate, queue
        HAVING count(id) < count(*) OR bool_or(lacks_keys) OR (count(*) = v_share AND max(free) > v_share)
    )
    UPDATE sqlq_job_rows SET state = 'ready', wait_kind = NULL, waits_on = NULL WHERE id = ANY (ARRAY(SELECT id FROM chosen));
    GET DIAGNOSTICS v_promoted = ROW_COUNT;
    IF v_promoted > 0 THEN
        PERFORM sqlq_wake();
    END IF;
    RETURN v_promoted;
END $$;
