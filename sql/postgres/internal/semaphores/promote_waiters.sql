-- sqlq_promote_waiters(gates, flood): makes ready as many waiters as a gate has free places, by
-- priority, in every queue that has some: one queue may be paused or unserved. A claim sends any surplus back to wait.
-- With more than 8 such queues, only those that a worker would come to first take part. Where waiters have several fair
-- keys, the keys take turns. Given flood, a gate with any free place lets up to 10,000 waiters of each queue go.
-- PostgreSQL: it returns how many it promoted.
-- Locks: the caller holds the gates. Tries the waiters.

-- sqlq_rank_lines(head_ids): ranks the first waiters of a gate's queues by priority and id, for each pattern that a
-- worker has, and gives each its best rank. Those that no worker would claim are ranked among themselves.
-- Locks: none.
CREATE OR REPLACE FUNCTION sqlq_rank_lines(p_head_ids bigint[]) RETURNS TABLE (id bigint, rank bigint)
LANGUAGE sql STABLE AS $$
    WITH patterns AS MATERIALIZED (
        SELECT DISTINCT q.first_name, q.last_name, p.min_priority, p.max_priority
        FROM sqlq_processes p JOIN sqlq_process_queues q ON q.process_id = p.id)
    SELECT id, min(rank) FROM (
        SELECT j.id, CASE WHEN j.lines <= 8 THEN 1 ELSE row_number() OVER (PARTITION BY j.waits_on, s ORDER BY j.priority, j.id) END AS rank
        FROM (SELECT id, waits_on, queue, priority, count(*) OVER (PARTITION BY waits_on) AS lines,
                     queue IN (SELECT queue FROM sqlq_pauses) AS is_paused FROM sqlq_job_rows WHERE id = ANY (p_head_ids)) j
        LEFT JOIN patterns s ON j.queue BETWEEN s.first_name AND s.last_name AND j.priority BETWEEN s.min_priority AND s.max_priority
                            AND NOT j.is_paused) ranked
    GROUP BY id
$$;

CREATE OR REPLACE FUNCTION sqlq_promote_waiters(p_gates text[], p_flood boolean) RETURNS integer
LANGUAGE plpgsql AS $$
DECLARE
    v_now constant timestamptz := sqlq_now();
    v_share constant integer := CASE WHEN p_flood THEN 10000 ELSE 2 + 1000 / cardinality(p_gates) END;
    v_head_ids bigint[];
    v_ranks bigint[];
    v_most_lines integer;
    v_promoted integer;
    v_fair_lines jsonb;
BEGIN
    WITH RECURSIVE lines AS (  -- There is a row for the first waiter in each generation and queue at each gate.
        SELECT gate, live, head.* FROM unnest(sqlq_live_generations('waiters')) live, unnest(p_gates) gate, LATERAL (
            SELECT queue, priority, fair_key, id FROM sqlq_job_rows
            WHERE waits_on = gate AND generation = live ORDER BY queue, priority, fair_key, id LIMIT 1) head
        UNION ALL
        SELECT line.gate, line.live, head.* FROM lines line, LATERAL (
            SELECT queue, priority, fair_key, id FROM sqlq_job_rows
            WHERE waits_on = line.gate AND generation = line.live AND queue > line.queue ORDER BY queue, priority, fair_key, id LIMIT 1) head)
    SELECT array_agg(id), max(queues) INTO v_head_ids, v_most_lines FROM (
        SELECT id, count(*) OVER (PARTITION BY gate) AS queues
        FROM (SELECT DISTINCT ON (gate, queue) gate, id FROM lines ORDER BY gate, queue, priority, fair_key, id) heads) counted;
    IF v_head_ids IS NULL THEN
        RETURN 0;
    ELSIF v_most_lines > 8 AND NOT p_flood THEN
        SELECT array_agg(id), array_agg(rank) INTO v_head_ids, v_ranks FROM sqlq_rank_lines(v_head_ids);
    END IF;

    WITH lines AS MATERIALIZED (
        SELECT j.waits_on AS gate, j.queue, j.priority, j.fair_key, j.id, room.free,
               NOT p_flood AND EXISTS (SELECT FROM sqlq_waiters(j.waits_on, 1, j.queue, j.priority, j.fair_key, 9223372036854775807) w
                                       WHERE w.queue = j.queue AND w.priority = j.priority) AS takes_turns
        FROM unnest(v_head_ids, v_ranks) head (id, rank),
        LATERAL (SELECT w AS whole, w.* FROM sqlq_job_rows w WHERE w.id = head.id AND coalesce(w.wait_kind, '') IN ('limit', 'rate') OFFSET 0) j
        LEFT JOIN sqlq_tasks t ON t.name = j.task, LATERAL (
            -- If a publish has taken this gate from the waiter's task, it has no limit, and every waiter goes.
            SELECT coalesce((SELECT g.capacity FROM sqlq_job_gates(j.whole, t) g WHERE g.gate = j.waits_on), 2147483647)
                       - used.places - coalesce(head.rank - 1, 0) AS free
            FROM sqlq_places_in_use(j.waits_on, v_now) used OFFSET 0) room
        WHERE room.free > 0
    ), chosen AS MATERIALIZED (
        SELECT line.gate, line.queue, line.free, locked.id, locked.lacks_keys
        FROM (SELECT *, (CASE WHEN p_flood THEN v_share ELSE least(free, v_share) END)::integer AS most FROM lines WHERE NOT takes_turns) line, LATERAL (
            SELECT id FROM sqlq_waiters(line.gate, line.most, line.queue, line.priority, line.fair_key, line.id - 1)
            WHERE queue = line.queue ORDER BY priority, fair_key COLLATE "C", id LIMIT line.most) waiter
        LEFT JOIN LATERAL (
            SELECT j.id, (SELECT sqlq_lacks_keys(j, t) FROM sqlq_tasks t WHERE t.name = j.task) AS lacks_keys FROM sqlq_job_rows j
            -- coalesce keeps the planner on the primary key, and off the index of waiters.
            WHERE j.id = waiter.id AND coalesce(j.waits_on, '') = line.gate FOR UPDATE SKIP LOCKED) locked ON true
    ), unfinished AS (
        -- A gate promotes again if it has more room, or if a waiter was locked, or may go elsewhere for its new keys.
        INSERT INTO sqlq_slots (gate, expires_at)
        SELECT DISTINCT gate, timestamptz 'epoch' FROM chosen GROUP BY gate, queue
        HAVING count(id) < count(*) OR bool_or(lacks_keys) OR (count(*) = v_share AND max(free) > v_share)
    ), promoted AS (
        UPDATE sqlq_job_rows SET state = 'ready', generation = (SELECT sqlq_own_generation()), wait_kind = NULL, waits_on = NULL WHERE id = ANY (ARRAY(SELECT id FROM chosen)))
    SELECT (SELECT count(id) FROM chosen), jsonb_agg(lines) INTO v_promoted, v_fair_lines FROM lines WHERE takes_turns;
    IF v_fair_lines IS NOT NULL THEN
        SELECT v_promoted + sum(sqlq_promote_in_turns(gate, queue, priority, free, v_share)) INTO v_promoted
        FROM jsonb_to_recordset(v_fair_lines) line (gate text, queue text, priority integer, free integer);
    END IF;
    IF v_promoted > 0 THEN
        PERFORM sqlq_wake();
    END IF;
    RETURN v_promoted;
END $$;
